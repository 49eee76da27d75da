//! Finite Markov decision processes, stored sparsely.

mod arrays;
mod builder;
mod dynamics;
mod search;

use std::sync::{Arc, OnceLock};

pub use builder::ModelBuilder;
pub use dynamics::{Dynamics, TERMINATED};
pub use search::Explored;

use crate::lanes::Sampler;
use crate::number::normalise;
use crate::{ActionSets, Error, Labels, Result, Simulator};

/// The most states, actions, pairs or transitions that a model can have.
pub const MAX_SIZE: usize = (1 << 31) - 2;

/// A finite Markov decision process, without its discount. Clones share their storage.
///
/// Ending is a property of a transition. A state with no actions, or one that only loops to itself
/// at reward 0, is an *end*, and every transition into it is terminated.
#[derive(Clone, Debug)]
pub struct Model {
    sets: ActionSets,
    dynamics: Arc<Dynamics>,
    is_end: Arc<[bool]>,
    state_labels: Labels,
    action_labels: Labels,
    start: Option<Arc<[(usize, f64)]>>,
    sampler: Arc<OnceLock<Sampler>>,
}

/// One thing that can follow an action.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outcome<S = usize> {
    /// Where it leads.
    pub next_state: S,
    /// How likely it is.
    pub probability: f64,
    /// What it pays.
    pub reward: f64,
    /// Whether it ends the episode.
    pub terminated: bool,
}

impl<S> Outcome<S> {
    /// A certain move that pays nothing.
    #[inline]
    pub fn to(next_state: S) -> Self {
        Self { next_state, probability: 1.0, reward: 0.0, terminated: false }
    }

    /// Sets how likely it is.
    #[inline]
    pub fn with_probability(self, probability: f64) -> Self {
        Self { probability, ..self }
    }

    /// Sets what it pays.
    #[inline]
    pub fn with_reward(self, reward: f64) -> Self {
        Self { reward, ..self }
    }

    /// Makes it end the episode.
    #[inline]
    pub fn ending(self) -> Self {
        Self { terminated: true, ..self }
    }
}

impl Model {
    /// The number of states, ends included.
    #[inline]
    pub fn states(&self) -> usize {
        self.sets.states()
    }

    /// The number of different actions, over all states.
    pub fn actions(&self) -> usize {
        self.sets.actions()
    }

    /// The number of outcomes, over all pairs.
    pub fn transitions(&self) -> usize {
        self.dynamics.next.len()
    }

    /// Which actions each state has.
    #[inline]
    pub fn action_sets(&self) -> &ActionSets {
        &self.sets
    }

    /// The arrays that hold the transitions, for solvers.
    #[inline]
    pub fn dynamics(&self) -> &Dynamics {
        &self.dynamics
    }

    /// The outcomes of a pair, numbered as in [`ActionSets`].
    #[inline]
    pub fn outcomes(&self, pair: usize) -> impl ExactSizeIterator<Item = Outcome> + '_ {
        self.dynamics.outcomes(pair)
    }

    /// Whether a state has no actions, or only loops to itself at reward 0.
    #[inline]
    pub fn is_end(&self, state: usize) -> bool {
        self.is_end[state]
    }

    /// What the states are called.
    pub fn state_labels(&self) -> &Labels {
        &self.state_labels
    }

    /// What the actions are called.
    pub fn action_labels(&self) -> &Labels {
        &self.action_labels
    }

    /// The start states, with their probabilities. Unless it was set, the start is uniform over the
    /// states that are not ends.
    pub fn start(&self) -> Arc<[(usize, f64)]> {
        self.start.clone().unwrap_or_else(|| {
            let all_end = self.is_end.iter().all(|&end| end);
            let states = (0..self.states()).filter(|&state| all_end || !self.is_end(state));
            let share = 1.0 / states.clone().count() as f64;
            states.map(|state| (state, share)).collect()
        })
    }

    /// Whether the start was set, as opposed to the default.
    pub fn has_own_start(&self) -> bool {
        self.start.is_some()
    }

    /// The same model, always starting in one state.
    pub fn starting_at(&self, state: usize) -> Result<Self> {
        self.with_start([(state, 1.0)])
    }

    /// The same model, with a start distribution of (state, probability).
    pub fn with_start(&self, start: impl IntoIterator<Item = (usize, f64)>) -> Result<Self> {
        let mut start: Vec<_> = start.into_iter().filter(|&(_, probability)| probability != 0.0).collect();
        start.sort_by_key(|&(state, _)| state);
        if let Some(&(index, _)) = start.last().filter(|(state, _)| *state >= self.states()) {
            return Err(Error::NoSuchIndex { kind: "state", index, count: self.states() });
        }
        let (states, mut probabilities): (Vec<_>, Vec<_>) = start.into_iter().unzip();
        normalise(&mut probabilities, || "the start".into())?;
        Ok(Self { start: Some(states.into_iter().zip(probabilities).collect()), ..self.clone() })
    }

    /// The same model under other labels. There must be one for each state and each action.
    pub fn with_labels(&self, state_labels: Labels, action_labels: Labels) -> Result<Self> {
        for (what, labels, count) in [
            ("the states' labels", &state_labels, self.states()),
            ("the actions' labels", &action_labels, self.actions()),
        ] {
            if let Labels::Named(names) = labels
                && names.len() != count
            {
                return Err(Error::Shape { what, found: vec![names.len()], expected: vec![count] });
            }
        }
        Ok(Self { state_labels, action_labels, ..self.clone() })
    }

    /// The same model with every reward's sign turned, so that maximising it minimises costs.
    pub fn negated(&self) -> Self {
        Self { dynamics: Arc::new(self.dynamics.negated()), sampler: Arc::default(), ..self.clone() }
    }

    /// The states in which an agent can come to act, from the start, in rising order.
    pub fn reachable(&self) -> Vec<usize> {
        self.reachable_by(|_| true)
    }

    /// As [`reachable`](Self::reachable), for an agent that only takes pairs for which `takes` holds.
    pub fn reachable_by(&self, takes: impl Fn(usize) -> bool) -> Vec<usize> {
        let mut seen = vec![false; self.states()];
        let mut found: Vec<usize> = self.start().iter().map(|&(state, _)| state).collect();
        found.retain(|&state| !self.is_end(state) && !std::mem::replace(&mut seen[state], true));
        while let Some(state) = found.pop() {
            for pair in self.sets.pairs_of(state).filter(|&pair| takes(pair)) {
                for outcome in self.outcomes(pair).filter(|outcome| !outcome.terminated) {
                    if !std::mem::replace(&mut seen[outcome.next_state], true) {
                        found.push(outcome.next_state);
                    }
                }
            }
        }
        (0..self.states()).filter(|&state| seen[state]).collect()
    }

    /// The model as an [`Environment`](crate::Environment).
    pub fn simulator(&self) -> Result<Simulator> {
        Simulator::new(self)
    }

    /// The alias tables of all pairs, built when first asked for.
    #[inline]
    pub fn sampler(&self) -> &Sampler {
        self.sampler.get_or_init(|| Sampler::of_transitions(self))
    }
}
