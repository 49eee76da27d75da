//! Q(s, a) ← Q(s, a) + α \[r + γ max Q(s′, ·) − noise − Q(s, a)\], where the noise is measured on frozen values.

mod anchors;
mod drift;
mod epochs;

use rl_core::lanes::Lanes;
use rl_core::{ActionSets, Result};
use serde::{Deserialize, Serialize};

use self::anchors::Anchors;
use crate::{Q, Rule, Settings, Tabular, TabularStep};

impl Rule<Anchors> for VarianceReducedRule {
    #[inline(always)]
    fn update<L: Lanes>(&self, step: &mut TabularStep<L, Self, Anchors>) {
        epochs::begin_those_due(&self.sets, step);
        let centring = anchors::centring(step);
        let backup = anchors::sample_backup(step);
        let offset = step.memory.offset;
        let td_target = step.reward + step.discount * (step.next().max + offset);

        // Unlike a mean of TD targets, a corrected one could pass them all, and a maximum would feed on that.
        step.memory.greatest_target = step.memory.greatest_target.max(td_target);
        let target = (td_target - backup.noise).min(step.memory.greatest_target);

        let q = step.value(Q);
        let change = backup.alpha * (target - (q + offset));
        step.set(Q, q + change);
        step.memory.offset = offset + centring * change;
    }
}

/// The rule of [`VarianceReducedQ`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct VarianceReducedRule {
    sets: ActionSets,
}

/// Variance-reduced Q-learning, with centring. It converges to q*, keeps no model, and is about as accurate as
/// solving the model that its samples count. It sets its own step sizes, and passes over that of its settings.
///
/// Q-learning needs large steps to carry values far, and small ones to average noise. This learner does the two jobs
/// apart. At the start of each epoch it freezes the state values, as v̄. Each pair keeps a plain mean of the backup
/// r + γ v̄(s′), so a sample's distance from that mean is nearly all of the noise in its TD target. Q takes large steps
/// toward the target less that noise (after Wainwright, 2019).
///
/// What all values have in common settles only over 1/(1 − γ) updates of every pair. So, unless episodes end sooner,
/// each change of a pair also moves an offset that all share (after Devraj and Meyn's relative Q-learning). Where groups
/// of states drift to levels of their own, it extrapolates that drift from one epoch to the next.
///
/// Its constants were chosen by experiment, and no proof of convergence is claimed for this combination.
///
/// ```
/// use rl_core::{Discount, Learner, Plan, train};
/// use rl_tabular::{Settings, VarianceReducedQ};
///
/// let forest = rl_envs::forest(3, rl_core::Probability::new(0.1)?)?;
/// let gamma = Discount::new(0.999)?;
/// let mut learner = VarianceReducedQ::new(forest.action_sets(), Settings::new(gamma))?;
/// train(&mut learner, &mut forest.simulator()?, Plan::steps(100_000).with_restarts(gamma), 0)?;
/// assert!((learner.q().state_value(0) / 3233.5 - 1.0).abs() < 0.02);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub type VarianceReducedQ = Tabular<VarianceReducedRule, Anchors>;

impl VarianceReducedQ {
    /// A learner that has seen nothing.
    pub fn new(sets: &ActionSets, settings: Settings) -> Result<Self> {
        let rule = VarianceReducedRule { sets: sets.clone() };
        Self::with_memory(rule, Anchors::new(sets.pairs()), sets, settings)
    }
}
