//! A tabular learner on a problem with no model, whose masks are not known until its states are met.

use std::borrow::Cow;
use std::collections::HashMap;

use rl_core::lanes::Row;
use rl_core::{ActionSets, Agent, Error, GreedyPolicy, Learner, Stream, Transition, ValueFunction};

use super::{Observed, Spaces};
use crate::Result;
use crate::registry::AnyLearner;

/// A small problem gets this many pairs, so that one state can show many masks.
const SPARE_PAIRS: usize = 1 << 16;

/// The actions that a mask allows.
type Allowed = Box<[usize]>;

/// A learner's table has its shape from the start. So with masks it has a stock of rows of every width, and each
/// state takes one when it first shows a mask. A state that shows several takes a row for each.
#[derive(Clone)]
pub(crate) struct MaskedTable {
    learner: AnyLearner,
    states: usize,
    actions: usize,
    has_masks: bool,
    initial_value: f64,
    /// Each state's masks, with their rows.
    rows: HashMap<usize, Vec<(Allowed, usize)>>,
    /// How many rows of each width are taken, from width 1.
    taken: Vec<usize>,
    /// With masks, how often each slot of each row has been acted on.
    tries: HashMap<(usize, usize), f64>,
}

/// The number of rows of each width.
fn stock(states: usize, actions: usize) -> usize {
    states.max(SPARE_PAIRS / (actions * actions))
}

impl MaskedTable {
    /// The pairs that its learner must have.
    pub fn action_sets(states: usize, spaces: &Spaces) -> Result<ActionSets> {
        let actions = spaces.actions.len();
        if !spaces.has_masks {
            // A learner and its run each keep values and counts, and so does the result.
            rl_io::require_memory(
                64.0 * states as f64 * actions as f64,
                format_args!("a table of {states} states"),
            )?;
            return Ok(ActionSets::full(states, actions)?);
        }
        let stock = stock(states, actions);
        rl_io::require_memory(
            12.0 * stock as f64 * (actions as f64).powi(2),
            "a table for every size of mask",
        )?;
        Ok(ActionSets::masked(stock * actions, actions, |row, slot| slot <= row / stock)?)
    }

    pub fn new(learner: AnyLearner, spaces: &Spaces, initial_value: f64) -> Self {
        Self {
            learner,
            states: spaces.states.unwrap_or(1),
            actions: spaces.actions.len(),
            has_masks: spaces.has_masks,
            initial_value,
            rows: HashMap::new(),
            taken: vec![0; spaces.actions.len()],
            tries: HashMap::new(),
        }
    }

    /// A state's row, unless it has not yet been admitted with this mask.
    fn row(&self, state: &Observed) -> Option<usize> {
        let Some(mask) = &state.allowed else { return Some(state.index) };
        self.rows.get(&state.index)?.iter().find(|(allowed, _)| allowed == mask).map(|&(_, row)| row)
    }
}

/// The action in a slot of a state's row.
fn action(state: &Observed, slot: usize) -> usize {
    state.allowed.as_ref().map_or(slot, |allowed| allowed[slot])
}

impl Agent<Observed> for MaskedTable {
    fn act(&mut self, state: &Observed, rng: &mut Stream) -> usize {
        action(state, self.learner.act(&self.row(state).unwrap_or_default(), rng))
    }

    fn observe(&mut self, step: &Transition<Observed>, rng: &mut Stream) {
        let [state, next_state] =
            [&step.state, &step.next_state].map(|state| self.row(state).unwrap_or_default());
        let mut action = step.action;
        if let Some(allowed) = &step.state.allowed {
            action = allowed.partition_point(|&allowed| allowed < step.action);
            *self.tries.entry((state, action)).or_default() += 1.0;
        }
        self.learner.observe(
            &Transition { state, action, reward: step.reward, next_state, ending: step.ending },
            rng,
        );
    }

    fn admit(&mut self, state: &Observed) -> rl_core::Result<()> {
        if state.index >= self.states {
            return Err(Error::UnknownState { state: state.index, states: self.states });
        }
        let Some(mask) = state.allowed.as_ref().filter(|_| self.row(state).is_none()) else { return Ok(()) };
        let stock = stock(self.states, self.actions);
        let taken = &mut self.taken[mask.len() - 1];
        if *taken == stock {
            return Err(Error::TooManyMasks);
        }
        self.rows.entry(state.index).or_default().push((mask.clone(), (mask.len() - 1) * stock + *taken));
        *taken += 1;
        Ok(())
    }
}

impl ValueFunction<Observed> for MaskedTable {
    /// States × actions. A state that showed several masks has each action's mean over them, weighted by its tries.
    fn parameters(&self) -> Cow<'_, [f64]> {
        let table = self.learner.q();
        if !self.has_masks {
            return table.values().to_vec().into();
        }
        let mut values = vec![self.initial_value; self.states * self.actions];
        for (state, masks) in &self.rows {
            let mut totals = vec![0.0; self.actions];
            for (allowed, row) in masks {
                for (slot, (&action, value)) in allowed.iter().zip(table.row(*row)).enumerate() {
                    let Some(tries) = self.tries.get(&(*row, slot)) else { continue };
                    let mean = &mut values[state * self.actions + action];
                    totals[action] += tries;
                    *mean = *mean * (1.0 - tries / totals[action]) + value * (tries / totals[action]);
                }
            }
        }
        values.into()
    }

    fn greedy_policy(&self) -> GreedyPolicy<'_, Observed> {
        let table = self.learner.q();
        Box::new(move |state, rng| {
            let slot = match self.row(state).filter(|&row| row < table.action_sets().states()) {
                Some(row) => Row::new(table.row(row), None, 0).pick(false, rng.draw()) as usize,
                // Learning never met it, so all its actions are tied.
                None => rng.below(state.allowed.as_ref().map_or(self.actions, |allowed| allowed.len())),
            };
            action(state, slot)
        })
    }
}
