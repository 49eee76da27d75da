use rl_core::{ActionSets, Discount, Policy, Schedule};
use serde::{Deserialize, Serialize};

/// What every online learner needs to be told. [`Online::new`](super::Online::new) checks it.
///
/// | setting | default | range |
/// |---|---|---|
/// | [`step_size`](Self::step_size) α, the step on each weight | see below | above 0 |
/// | [`behaviour`](Self::behaviour) | ε-greedy, ε = 0.1 | any [`Policy`] |
///
/// The default step is 0.5/‖φ‖², at the longest φ. On a finite problem it then falls as
/// (1 + n/10H)^−0.75 over each weight's n updates, so that learning settles. H is the
/// [usual horizon](Discount::usual_horizon), and at least 100.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Settings {
    /// γ.
    pub discount: Discount,
    /// α, or `None` for the default. A schedule by visit counts the updates of each weight.
    pub step_size: Option<Schedule>,
    /// How actions are chosen.
    pub behaviour: Policy,
}

impl Settings {
    /// The defaults, under a discount.
    pub fn new(discount: Discount) -> Self {
        Self { discount, step_size: None, behaviour: Policy::epsilon_greedy(0.1) }
    }

    /// Sets α, to a constant or a schedule.
    pub fn step_size(self, step_size: impl Into<Schedule>) -> Self {
        Self { step_size: Some(step_size.into()), ..self }
    }

    /// Sets how actions are chosen.
    pub fn behaviour(self, behaviour: Policy) -> Self {
        Self { behaviour, ..self }
    }

    /// The default α, given the greatest ‖φ‖² and how many steps values look ahead.
    pub fn usual_step_size(squared_norm: f64, sets: &ActionSets, horizon: f64) -> Schedule {
        let first = 0.5 / if squared_norm > 0.0 { squared_norm } else { 1.0 };
        if sets.states() > 1 {
            // Features that overlap are slow to be told apart, however short the horizon.
            Schedule::scaled_polynomial(first, 0.75, 1000.0 * (horizon / 100.0).round().max(1.0))
        } else {
            Schedule::constant(first)
        }
    }
}
