use rl_core::lanes::{Lanes, Mask};
use rl_core::{ActionSets, Policy, Result, Target};
use serde::{Deserialize, Serialize};

use crate::episode::Episode;
use crate::sarsa::{SarsaRule, Tail};
use crate::{Rule, Settings, Tabular, TabularStep};

impl Sampling {
    /// Moves a value toward a return G with the importance weight W, which is 1 on-policy.
    #[inline(always)]
    pub(crate) fn update(self, q: &mut f64, mean_weight: &mut f64, alpha: f64, g: f64, w: f64) {
        if self == Self::Ordinary {
            *q += alpha * (w * g - *q);
        } else if alpha * w > 0.0 {
            *mean_weight = (1.0 - alpha) * *mean_weight + alpha * w;
            *q += alpha * w / *mean_weight * (g - *q);
        }
    }
}

impl Rule<Episode> for SarsaRule {
    #[inline(always)]
    fn update<L: Lanes>(&self, step: &mut TabularStep<L, Self, Episode>) {
        let terminated = step.terminated;
        step.memory.record(step.tables.entry(step.pair()), step.reward, step.tables.clocks());
        if terminated.any() {
            let nothing = Tail { bootstrap: L::splat(0.0), ratio: L::splat(1.0) };
            step.memory.learn(terminated, terminated, nothing, step.tables.change(terminated));
        }
        // An episode that is cut short, or is too long to hold, is completed with Q(s′, a′).
        let tail = self.tail(step);
        step.memory.learn(!terminated, step.is_last, tail, step.tables.change(!terminated));
    }

    fn target(&self, behaviour: &Policy, _: &Episode) -> Target {
        self.fixed_point(behaviour)
    }

    fn check(&self, sets: &ActionSets, behaviour: &Policy) -> Result<()> {
        self.check_coverage(sets, behaviour)
    }
}

/// Monte Carlo control: after each episode, Q(s, a) ← Q(s, a) + α \[G − Q(s, a)\], where G is the
/// return that followed.
///
/// On-policy, it heads for the value of its behaviour: q* if ε decays to 0, or with a greedy behaviour
/// and [exploring starts](rl_core::Plan::with_exploring_starts). Off-policy, G is weighted by the product
/// of π/μ over the later actions, as they stood when each was taken, and it heads for the value of π. With α = `Schedule::polynomial(1.0)`
/// the estimates are the plain averages of Sutton and Barto's chapter 5.
///
/// A return that is cut short is completed with Q of the next state and action, so a time limit biases
/// nothing. The same is done after 20/(1 − γ) steps of one episode (from 100 to 2,000), so that a
/// problem which never ends is still learned, in bounded memory.
///
/// ```
/// use rl_core::{Discount, Learner, Plan, Policy, train};
/// use rl_tabular::{MonteCarlo, Settings, Visits};
///
/// let game = rl_envs::blackjack()?;
/// let settings = Settings::new(Discount::ONE).behaviour(Policy::Greedy);
/// let mut learner = MonteCarlo::new(Visits::First, game.action_sets(), settings)?;
/// train(&mut learner, &mut game.simulator()?, Plan::episodes(500_000).with_exploring_starts(), 0)?;
/// assert_eq!(learner.q().greedy_action(89), Some(0), "stick on 20");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub type MonteCarlo = Tabular<SarsaRule, Episode>;

/// Which of an episode's visits to a pair or a state give it a return.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Visits {
    /// Only the first.
    First,
    /// All.
    Every,
}

/// How returns with importance weights W are averaged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sampling {
    /// The mean of W·G. It is unbiased, and its variance can be infinite.
    Ordinary,
    /// The mean of W·G over the mean of W. Its bias fades, and it stays within the returns seen.
    Weighted,
}

impl MonteCarlo {
    /// An on-policy learner that has seen nothing.
    pub fn new(visits: Visits, sets: &ActionSets, settings: Settings) -> Result<Self> {
        let settings = settings.averaging();
        let episode = Episode::new(visits, None, sets.pairs(), &settings);
        Self::with_memory(SarsaRule { policy: None }, episode, sets, settings)
    }

    /// An off-policy learner. Its behaviour must take every action that `policy` might.
    pub fn toward(
        policy: Policy,
        sampling: Sampling,
        visits: Visits,
        sets: &ActionSets,
        settings: Settings,
    ) -> Result<Self> {
        let settings = settings.averaging();
        let episode = Episode::new(visits, Some(sampling), sets.pairs(), &settings);
        Self::with_memory(SarsaRule { policy: Some(policy) }, episode, sets, settings)
    }
}
