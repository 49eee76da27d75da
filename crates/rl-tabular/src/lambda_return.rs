//! V(s) ← V(s) + α \[G − V(s)\] with G = r + γ \[(1 − λ) V(s′) + λ G′\], for a whole episode at its end.

use rl_core::Probability;
use serde::{Deserialize, Serialize};

/// An episode that has gone on this long is learned from as if it had been cut short, so that memory stays bounded.
const LONGEST_EPISODE: usize = 10_000;

/// The steps of an episode, which wait for their λ-returns.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LambdaReturns {
    lambda: f64,
    steps: Vec<Held>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Held {
    pub state: usize,
    pub step_size: f64,

    pub reward: f64,
    /// V(s′), or 0 if the step terminated.
    pub bootstrap: f64,
}

impl LambdaReturns {
    pub fn new(lambda: Probability) -> Self {
        Self { lambda: lambda.get(), steps: Vec::new() }
    }

    pub fn learn(&mut self, step: Held, is_last: bool, gamma: f64, values: &mut [f64]) {
        self.steps.push(step);
        if !is_last && self.steps.len() < LONGEST_EPISODE {
            return;
        }
        let mut next_return = step.bootstrap;
        let backward = Vec::from_iter(self.steps.iter().rev().map(|step| {
            next_return =
                step.reward + gamma * ((1.0 - self.lambda) * step.bootstrap + self.lambda * next_return);
            next_return
        }));
        for (Held { state, step_size, .. }, lambda_return) in
            self.steps.drain(..).zip(backward.into_iter().rev())
        {
            values[state] += step_size * (lambda_return - values[state]);
        }
    }
}
