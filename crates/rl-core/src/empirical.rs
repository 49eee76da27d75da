use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Model, ModelBuilder, Outcome, Result, Stream, Transition};

/// The model that a bag of transitions describes: each pair's outcomes, as often as they were seen.
///
/// An action that a state's transitions never show is unavailable, so it cannot win by default. A
/// state that is never acted in is an end. A truncated transition is like any other.
#[derive(Clone, Debug)]
pub struct EmpiricalModel {
    model: Model,
    counts: Vec<u64>,
    transitions: Arc<[Transition]>,
}

impl EmpiricalModel {
    /// Counts the transitions, which may come in any order.
    pub fn new(transitions: impl IntoIterator<Item = Transition>) -> Result<Self> {
        let mut sorted: Vec<Transition> = transitions.into_iter().collect();
        let outcome = |step: &Transition| (step.next_state, step.is_terminated(), step.reward.to_bits());
        sorted.sort_by_key(|step| (step.state, step.action, outcome(step)));
        let mut builder = ModelBuilder::new();
        let mut counts = Vec::new();
        for steps in sorted.chunk_by(|a, b| (a.state, a.action) == (b.state, b.action)) {
            for same in steps.chunk_by(|a, b| outcome(a) == outcome(b)) {
                let Transition { state, action, reward, next_state, .. } = same[0];
                let terminated = same[0].is_terminated();
                let probability = same.len() as f64 / steps.len() as f64;
                builder.add(state, action, Outcome { next_state, probability, reward, terminated });
            }
            counts.push(steps.len() as u64);
        }
        Ok(Self { model: builder.build()?, counts, transitions: sorted.into() })
    }

    /// The model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// How often each of the model's pairs was seen.
    pub fn counts(&self) -> &[u64] {
        &self.counts
    }

    /// The transitions, in order of pair.
    pub fn transitions(&self) -> &[Transition] {
        &self.transitions
    }
}

/// What has followed one pair, counted as it comes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Successors {
    count: usize,
    outcomes: Vec<Successor>,
}

/// One of the [`Successors`] of a pair.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Successor {
    /// The next state, or `None` for an ending.
    pub next: Option<usize>,
    /// How often it has followed.
    pub count: usize,
    /// The mean reward of those steps.
    pub mean_reward: f64,
}

impl Successors {
    /// Counts a step.
    #[inline]
    pub fn add(&mut self, next: Option<usize>, reward: f64) {
        self.count += 1;
        match self.outcomes.iter_mut().find(|successor| successor.next == next) {
            Some(successor) => {
                successor.count += 1;
                successor.mean_reward += (reward - successor.mean_reward) / successor.count as f64;
            }
            None => self.outcomes.push(Successor { next, count: 1, mean_reward: reward }),
        }
    }

    /// The number of steps.
    #[inline]
    pub fn count(&self) -> usize {
        self.count
    }

    /// Each successor, in the order that they first came.
    pub fn outcomes(&self) -> &[Successor] {
        &self.outcomes
    }

    /// Draws a successor by its count.
    ///
    /// # Panics
    /// If there are none.
    #[inline]
    pub fn draw(&self, rng: &mut Stream) -> Successor {
        let point = rng.below(self.count);
        let mut so_far = 0;
        let passed = self.outcomes.iter().filter(|successor| {
            so_far += successor.count;
            so_far <= point
        });
        self.outcomes[passed.count()]
    }
}
