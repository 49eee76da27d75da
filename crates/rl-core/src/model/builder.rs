use std::sync::Arc;

use super::{Dynamics, MAX_SIZE, Model, Outcome, TERMINATED};
use crate::number::{compensated_sum, normalise};
use crate::{ActionSets, Error, Labels, Result};

/// Gathers outcomes in any order, and checks them all in [`build`](Self::build).
///
/// Outcomes that arrive in order of state and action are never copied.
#[derive(Clone, Debug, Default)]
pub struct ModelBuilder {
    /// The state and action of each run of outcomes that arrived together.
    keys: Vec<(u32, u32)>,
    /// One row for each key. Until `build`, a row's mean reward is its first outcome's reward.
    rows: Dynamics,
    states: usize,
    actions: usize,
    state_labels: Labels,
    action_labels: Labels,
}

impl ModelBuilder {
    /// A model with nothing in it yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds one outcome of taking `action` in `state`. Repeats are separate outcomes.
    #[inline]
    pub fn add(&mut self, state: usize, action: usize, outcome: Outcome) -> &mut Self {
        self.states = self.states.max(state.max(outcome.next_state).saturating_add(1));
        self.actions = self.actions.max(action.saturating_add(1));
        let key = (state as u32, action as u32);
        let rows = &mut self.rows;
        if self.keys.last() != Some(&key) {
            self.keys.push(key);
            rows.first_outcomes.push(rows.next.len() as u32);
            rows.mean_rewards.push(outcome.reward);
        }
        if outcome.probability == 0.0 {
            return self;
        }
        if !rows.outcome_rewards.is_empty() || rows.mean_rewards.last() != Some(&outcome.reward) {
            spell_out_rewards(rows);
            rows.outcome_rewards.push(outcome.reward);
        }
        rows.next.push(outcome.next_state as u32 | if outcome.terminated { TERMINATED } else { 0 });
        rows.probabilities.push(outcome.probability);
        self
    }

    /// Gives the model at least this many states and actions, even if no outcome names the last.
    pub fn sized(&mut self, states: usize, actions: usize) -> &mut Self {
        self.states = self.states.max(states);
        self.actions = self.actions.max(actions);
        self
    }

    /// Names the states. The model has as many states as there are names.
    pub fn state_labels(&mut self, labels: Labels) -> &mut Self {
        self.state_labels = labels;
        self
    }

    /// Names the actions. The model has as many actions as there are names.
    pub fn action_labels(&mut self, labels: Labels) -> &mut Self {
        self.action_labels = labels;
        self
    }

    /// Renumbers what was added so far: state `s` becomes `states[s]`, and action `a` becomes `actions[a]`.
    ///
    /// # Panics
    /// If a state or an action has no entry.
    pub fn renumber(&mut self, states: &[u32], actions: &[u32]) -> &mut Self {
        for (state, action) in &mut self.keys {
            *state = states[*state as usize];
            *action = actions[*action as usize];
        }
        for next in &mut self.rows.next {
            *next = states[(*next & !TERMINATED) as usize] | (*next & TERMINATED);
        }
        let count = |numbers: &[u32]| numbers.iter().max().map_or(0, |&last| last as usize + 1);
        self.states = count(states);
        self.actions = count(actions);
        self
    }

    /// Checks the model. A pair's probabilities may miss 1 by 1e-5, and are then rescaled.
    pub fn build(mut self) -> Result<Model> {
        let states = self.state_labels.covering("state", self.states)?;
        let actions = self.action_labels.covering("action", self.actions)?;
        if states.max(actions).max(self.rows.next.len()) > MAX_SIZE {
            return Err(Error::TooLarge("states, actions or transitions"));
        }
        if self.keys.is_empty() {
            return Err(Error::EmptyModel);
        }
        self.rows.first_outcomes.push(self.rows.next.len() as u32);
        if !self.keys.is_sorted_by(|a, b| a < b) {
            self.sort();
        }

        let Self { keys, mut rows, state_labels, action_labels, .. } = self;
        for (pair, &(state, action)) in keys.iter().enumerate() {
            let state = state as usize;
            let action = action as usize;
            let name =
                || format!("state {}, action {}", state_labels.short(state), action_labels.short(action));
            settle_row(&mut rows, pair, name)?;
        }
        let sets = ActionSets::of_sorted_pairs(keys, states, actions);
        let is_end = terminate_at_ends(&mut rows, &sets);
        let dynamics = Arc::new(rows);
        let sampler = Arc::default();
        Ok(Model { sets, dynamics, is_end, state_labels, action_labels, start: None, sampler })
    }

    /// Puts the rows in order, joining those of one pair.
    fn sort(&mut self) {
        let mut order: Vec<u32> = (0..self.keys.len() as u32).collect();
        order.sort_by_key(|&row| self.keys[row as usize]);
        let mut sorted = Self::new();
        for row in order {
            let (state, action) = self.keys[row as usize];
            // Keep a row whose outcomes all had probability 0, so that validation refuses it.
            let placeholder =
                Outcome::to(0).with_probability(0.0).with_reward(self.rows.mean_rewards[row as usize]);
            for outcome in self.rows.outcomes(row as usize).chain([placeholder]) {
                sorted.add(state as usize, action as usize, outcome);
            }
        }
        sorted.rows.first_outcomes.push(sorted.rows.next.len() as u32);
        self.keys = sorted.keys;
        self.rows = sorted.rows;
    }
}

/// Gives every outcome so far a reward of its own, the first time that a row's rewards differ.
#[inline]
fn spell_out_rewards(rows: &mut Dynamics) {
    if rows.outcome_rewards.len() < rows.next.len() {
        let ends = rows.first_outcomes[1..].iter().map(|&end| end as usize).chain([rows.next.len()]);
        for (end, &reward) in ends.zip(&rows.mean_rewards) {
            rows.outcome_rewards.resize(end, reward);
        }
    }
}

/// Checks one pair's probabilities and rewards, and works out its mean reward.
fn settle_row(rows: &mut Dynamics, pair: usize, name: impl Fn() -> String) -> Result<()> {
    let outcomes = rows.outcomes_of(pair);
    normalise(&mut rows.probabilities[outcomes.clone()], &name)?;
    let rewards = rows.outcome_rewards.get(outcomes.clone()).unwrap_or(&rows.mean_rewards[pair..=pair]);
    if let Some(&reward) = rewards.iter().find(|reward| !reward.is_finite()) {
        return Err(Error::BadReward { of: name(), reward });
    }
    if rewards.iter().all(|&reward| reward == rewards[0]) {
        rows.mean_rewards[pair] = rewards[0];
        return Ok(());
    }
    let terms = rows.probabilities[outcomes].iter().zip(rewards).map(|(p, r)| p * r);
    let mean = compensated_sum(terms.clone());
    let size = terms.map(f64::abs).sum::<f64>();
    if rewards.iter().any(|&r| r < 0.0) && rewards.iter().any(|&r| r > 0.0) {
        rows.cancelled_rewards.resize(rows.mean_rewards.len(), 0.0);
        rows.cancelled_rewards[pair] = (size - mean.abs()).max(0.0);
    }
    // Rounding must not turn a mean reward of 0 into a loop with positive gain.
    rows.mean_rewards[pair] = if mean.abs() <= 2.0 * f64::EPSILON * size { 0.0 } else { mean };
    Ok(())
}

/// Finds the ends, and marks every transition into one as terminated.
fn terminate_at_ends(rows: &mut Dynamics, sets: &ActionSets) -> Arc<[bool]> {
    let idles = |state, pair| rows.outcomes(pair).all(|o| o.next_state == state && o.reward == 0.0);
    let is_end: Arc<[bool]> =
        (0..sets.states()).map(|state| sets.pairs_of(state).all(|pair| idles(state, pair))).collect();
    if is_end.contains(&true) {
        for next in rows.next.iter_mut().filter(|next| is_end[(**next & !TERMINATED) as usize]) {
            *next |= TERMINATED;
        }
    }
    rows.has_endings = rows.next.iter().fold(0, |flags, next| flags | next) & TERMINATED != 0;
    is_end
}
