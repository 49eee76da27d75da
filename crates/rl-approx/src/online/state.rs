//! The weights, clocks and behaviour that every rule is built from.

use rl_core::lanes::{Clocks, Int, Lanes, Mask, Row};
use rl_core::{Discount, GreedyPolicy, Observation, Policy, Schedule, Stream, Transition};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Settings;
use crate::error::require;
use crate::{FeatureVector, QFunction, Result};

/// A state and its input, so that each state is encoded once.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Encoded<S, I> {
    state: Option<S>,
    pub(super) input: I,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(bound(
    serialize = "S: Serialize, Q: Serialize, Q::Input: Serialize",
    deserialize = "S: DeserializeOwned, Q: DeserializeOwned, Q::Input: DeserializeOwned"
))]
pub(super) struct LearnerState<S, Q: QFunction<S>> {
    pub(super) function: Q,
    pub(super) weights: Vec<f64>,
    pub(super) discount: Discount,
    pub(super) step_size: Schedule,
    pub(super) behaviour: Policy,
    /// The largest first weight or reward so far.
    pub(super) scale: f64,
    pub(super) steps: f64,
    episodes: f64,
    /// The steps and episodes before the step being learned from.
    before: (f64, f64),
    state_visits: Vec<f64>,
    /// How often each weight has moved; empty unless the step size counts that.
    updates: Vec<f64>,
    pub(super) here: Encoded<S, Q::Input>,
    pub(super) next: Encoded<S, Q::Input>,
    /// Whether the step being learned from has a next state to bootstrap from.
    #[serde(rename = "goes_on")]
    pub(super) bootstraps: bool,
    /// a′, if the last update chose it.
    #[serde(rename = "promised")]
    pub(super) next_action: Option<usize>,
    #[serde(skip)]
    pub(super) row: Vec<f64>,
    #[serde(skip)]
    pub(super) gradient: FeatureVector,
}

impl<S: Observation, Q: QFunction<S>> LearnerState<S, Q> {
    pub(super) fn new(function: Q, Settings { discount, step_size, behaviour }: Settings) -> Result<Self> {
        let sets = function.action_sets();
        let weights = function.first_weights()?;
        let step_size = step_size.unwrap_or_else(|| {
            Settings::usual_step_size(function.squared_norm(), sets, discount.usual_horizon())
        });
        step_size.check("the step size alpha", f64::INFINITY)?;
        require(step_size.first() > 0.0, "the step size alpha", 0.0, "above 0")?;
        require(sets.pairs() > 0, "the number of actions", 0.0, "at least 1")?;
        weights
            .iter()
            .try_for_each(|&weight| require(weight.is_finite(), "a first weight", weight, "finite"))?;
        behaviour.check(sets)?;
        let unseen = Encoded { state: None, input: Q::Input::default() };
        Ok(Self {
            scale: weights.iter().fold(0.0, |most, weight| weight.abs().max(most)),
            state_visits: vec![0.0; sets.states()],
            updates: vec![0.0; if step_size.counts_visits() { weights.len() } else { 0 }],
            here: unseen.clone(),
            next: unseen,
            function,
            weights,
            discount,
            step_size,
            behaviour,
            steps: 0.0,
            episodes: 0.0,
            before: (0.0, 0.0),
            bootstraps: false,
            next_action: None,
            row: Vec::new(),
            gradient: FeatureVector::default(),
        })
    }

    #[inline]
    pub(super) fn act(&mut self, state: &S, rng: &mut Stream) -> usize {
        self.look(state);
        if let Some(action) = self.next_action.take() {
            return action;
        }
        let parameter = self.behaviour.parameter(self.clocks(state));
        let row = read_row(&self.function, &self.weights, state, &self.here.input, &mut self.row);
        let slot = choose(&self.behaviour, parameter, &row, rng.draw());
        self.function.action_sets().action((row.first_pair + slot) as usize)
    }

    /// The policy that is greedy under some weights.
    pub(super) fn greedy_policy<'a>(&'a self, weights: &'a [f64]) -> GreedyPolicy<'a, S> {
        let mut input = Q::Input::default();
        let mut values = Vec::new();
        Box::new(move |state, rng| {
            self.function.encode(state, &mut input);
            let row = read_row(&self.function, weights, state, &input, &mut values);
            self.function.action_sets().action((row.first_pair + row.pick(false, rng.draw())) as usize)
        })
    }

    #[inline]
    fn look(&mut self, state: &S) {
        if self.here.state.as_ref() != Some(state) {
            self.function.encode(state, &mut self.here.input);
            self.here.state = Some(state.clone());
            self.next_action = None;
        }
    }

    /// Encodes both ends of a step. A state without actions is an end, whether or not the step says so.
    #[inline]
    pub(super) fn encode(&mut self, step: &Transition<S>) {
        self.look(&step.state);
        let sets = self.function.action_sets();
        self.bootstraps = !step.is_terminated() && !sets.pairs_of(step.next_state.number()).is_empty();
        if self.bootstraps {
            self.function.encode(&step.next_state, &mut self.next.input);
            self.next.state = Some(step.next_state.clone());
        }
        self.next_action = None;
    }

    #[inline]
    pub(super) fn count(&mut self, step: &Transition<S>) {
        let number = step.state.number();
        let action = step.action;
        let is_available = self.function.action_sets().pair(number, action).is_some();
        assert!(is_available, "action {action} is not available in state {number}");
        self.before = (self.steps, self.episodes);
        self.state_visits[number] += 1.0;
        self.steps += 1.0;
        self.episodes += f64::from(u8::from(step.ending.is_some()));
        if step.reward.abs() > self.scale {
            self.scale = step.reward.abs();
        }
    }

    #[inline]
    pub(super) fn move_on(&mut self, step: &Transition<S>) {
        if self.bootstraps && step.ending.is_none() {
            std::mem::swap(&mut self.here, &mut self.next);
        } else {
            self.next_action = None;
        }
    }

    /// What a policy's schedule reads in a state.
    #[inline]
    pub(super) fn clocks(&self, state: &S) -> Clocks<f64> {
        Clocks { steps: self.steps, episodes: self.episodes, visits: self.state_visits[state.number()] }
    }

    /// Counts an update along `gradient`, and returns its step size. If each weight has a step size of its
    /// own, `gradient` is scaled by those instead.
    #[inline]
    pub(super) fn count_update(&mut self) -> f64 {
        let (steps, episodes) = self.before;
        if self.updates.is_empty() {
            return self.step_size.at(Clocks { steps, episodes, visits: 0.0 });
        }
        self.gradient.scale_each(|weight| {
            self.updates[weight] += 1.0;
            self.step_size.at(Clocks { steps, episodes, visits: self.updates[weight] - 1.0 })
        });
        1.0
    }

    /// Scales another direction as [`count_update`](Self::count_update) would, and counts nothing.
    pub(super) fn peek_step_size(&self, direction: &mut FeatureVector) -> f64 {
        let (steps, episodes) = self.before;
        if self.updates.is_empty() {
            return self.step_size.at(Clocks { steps, episodes, visits: 0.0 });
        }
        direction
            .scale_each(|weight| self.step_size.at(Clocks { steps, episodes, visits: self.updates[weight] }));
        1.0
    }
}

/// The values of a state's available actions.
#[inline(always)]
pub(super) fn read_row<'a, S: Observation, Q: QFunction<S>>(
    function: &Q,
    weights: &[f64],
    state: &S,
    input: &Q::Input,
    row: &'a mut Vec<f64>,
) -> Row<'a> {
    let sets = function.action_sets();
    let number = state.number();
    row.clear();
    row.extend(sets.actions_of(number).map(|action| function.value(weights, input, action)));
    assert!(!row.is_empty(), "state {number} has no actions");
    Row { is_predictable: sets.states() == 1, ..Row::new(row, None, sets.pairs_of(number).start as u64) }
}

/// Once values have overflowed it acts at random, so that a diverged run still ends its episodes.
#[inline(always)]
pub(super) fn choose<L: Lanes>(policy: &Policy, parameter: L, row: &Row<L>, draw: L::Int) -> L::Int {
    let is_lost = !(row.max.at_most(L::splat(f64::MAX)) & L::splat(f64::MIN).at_most(row.max));
    let chosen = policy.choose(parameter, row, draw);
    if is_lost.any() { Int::select(is_lost, row.pick(is_lost, draw), chosen) } else { chosen }
}
