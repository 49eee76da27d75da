use std::fmt;
use std::ops::{Index, IndexMut};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;

/// What sort of number a [`Measure`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MeasureKind {
    /// A distance from exact values. Less is better.
    Error,
    /// How far a policy falls short of the best. Less is better.
    Shortfall,
    /// Reward that was earned. More is better.
    Reward,
    /// Reward that the learner expects. Neither more nor less is better.
    Belief,
    /// A number of steps. Less is better.
    Length,
    /// From 0 to 1. More is better.
    Share,
    /// Half the width of an interval. It ranks nothing.
    Margin,
}

/// Declares each measure once: its variant, its field, its kind, and its label for rewards and for costs.
/// Add one only at the end, since stored runs know a measure by its place.
macro_rules! measures {
    ($($(#[$doc:meta])* $variant:ident $field:ident: $kind:ident, $label:literal $(or $cost:literal)?;)*) => {
        /// One of the [`Measures`]. As text it is its field's name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String", into = "&'static str")]
        #[non_exhaustive]
        pub enum Measure {
            $($(#[$doc])* $variant,)*
        }

        /// Everything that a sweep measures: as `Option<f64>` for one run, and as `Option<Interval>` over seeds.
        ///
        /// Errors are over the available pairs that can be reached from the start. A measure is `None` where
        /// it is undefined.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub struct Measures<T> {
            $($(#[$doc])* pub $field: T,)*
        }

        impl Measure {
            /// All of them, in order.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its field in [`Measures`] and in JSON.
            pub fn name(self) -> &'static str {
                [$(stringify!($field)),*][self as usize]
            }

            /// What sort of number it is.
            pub fn kind(self) -> MeasureKind {
                [$(MeasureKind::$kind),*][self as usize]
            }

            /// What people call it, on a problem of rewards and on one of costs.
            pub fn labels(self) -> [&'static str; 2] {
                [$([$label, [$($cost,)? $label][0]]),*][self as usize]
            }
        }

        impl<T> Measures<T> {
            /// Each measure's value, by a function.
            pub fn from_fn(mut value: impl FnMut(Measure) -> T) -> Self {
                Self { $($field: value(Measure::$variant)),* }
            }
        }

        impl<T> Index<Measure> for Measures<T> {
            type Output = T;

            #[inline]
            fn index(&self, measure: Measure) -> &T {
                match measure { $(Measure::$variant => &self.$field),* }
            }
        }

        impl<T> IndexMut<Measure> for Measures<T> {
            #[inline]
            fn index_mut(&mut self, measure: Measure) -> &mut T {
                match measure { $(Measure::$variant => &mut self.$field),* }
            }
        }
    };
}

measures! {
    /// max |Q − q*|.
    QError q_error: Error, "worst error against q*";
    /// The same, against the learner's own target.
    TargetError target_error: Error, "worst error against its target";
    /// The mean |Q − q*|, weighted by how often the run took each pair.
    WeightedQError weighted_q_error: Error, "typical error against q*";
    /// The same, against the learner's own target.
    WeightedTargetError weighted_target_error: Error, "typical error against its target";
    /// v*(start) less the exact value of the greedy policy.
    Regret regret: Shortfall, "regret of the greedy policy";
    /// The undiscounted return of an episode, over the whole run so far. It is undefined with
    /// restarts, which begin and cut episodes anywhere.
    EpisodeReturn episode_return: Reward, "return of an episode while learning" or "cost of an episode while learning";
    /// The same, over the episodes since the last checkpoint.
    RecentReturn recent_return: Reward, "return of recent episodes" or "cost of recent episodes";
    /// The number of steps in those episodes.
    RecentLength recent_length: Length, "steps in recent episodes";
    /// The learner's own value of the start: the greatest Q there.
    StartEstimate start_estimate: Belief, "its own value of the start";
    /// The share of reachable states whose greedy action is optimal, counting ties.
    Agreement agreement: Share, "states with an optimal action";
    /// The share of reachable pairs that were tried.
    Coverage coverage: Share, "pairs tried";
    /// Without a model, the undiscounted return of separate greedy episodes.
    GreedyReturn greedy_return: Reward, "return of a greedy episode" or "cost of a greedy episode";
    /// An approximate optimum less that return.
    ApproximateGap approximate_gap: Shortfall, "approximate gap to the best return" or "approximate gap to the best cost";
    /// Half the width of the 95% interval of a run's greedy return, from the spread of its greedy episodes.
    GreedyMargin greedy_margin: Margin, "margin of one run's greedy return";
    /// The mean reward of a step, over the whole run so far. It is undefined with restarts.
    RewardPerStep reward_per_step: Reward, "reward of a step while learning" or "cost of a step while learning";
    /// Without a model, the mean reward of a greedy step. It is defined even if episodes never end.
    GreedyRewardPerStep greedy_reward_per_step: Reward, "reward of a greedy step" or "cost of a greedy step";
    /// The root mean square error against the learner's own target, over pairs; for state values, over states.
    RmsError rms_error: Error, "RMS error against its target";
    /// The mean of that over the run's checkpoints so far.
    MeanRmsError mean_rms_error: Error, "RMS error, averaged over checkpoints";
    /// The typical error against q* of a model counted from as many fresh samples of each pair as the run took, and
    /// solved. Only [some runs](super::Sweep::plug_in_every_run) have it.
    PlugInError plug_in_error: Error, "typical error that its samples allow";
}

impl Measure {
    /// Whether it is in rewards, and so has its sign turned on a problem of costs.
    pub fn is_reward(self) -> bool {
        matches!(self.kind(), MeasureKind::Reward | MeasureKind::Belief)
    }

    /// Whether learners can be ranked by it.
    pub fn ranks(self) -> bool {
        !matches!(self.kind(), MeasureKind::Belief | MeasureKind::Margin) && self != Self::PlugInError
    }

    /// Whether a run that is [stuck](Reading::stuck) lacks it.
    pub fn needs_an_ending(self) -> bool {
        self.kind() == MeasureKind::Shortfall || matches!(self, Self::GreedyReturn | Self::GreedyMargin)
    }
}

impl FromStr for Measure {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = Self::ALL.iter().find(|measure| measure.name() == name.trim().replace('-', "_"));
        found.copied().ok_or_else(|| Error::NoSuchMeasure(name.into()))
    }
}

impl TryFrom<String> for Measure {
    type Error = Error;

    fn try_from(name: String) -> Result<Self, Error> {
        name.parse()
    }
}

impl From<Measure> for &'static str {
    fn from(measure: Measure) -> Self {
        measure.name()
    }
}

impl fmt::Display for Measure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// One run, at one checkpoint.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reading {
    /// The run's seed.
    pub seed: u64,
    /// The steps that it has taken.
    pub steps: u64,
    /// Whether its values blew up. It then has no measures.
    pub diverged: bool,
    /// Whether its greedy policy has no finite value, or did not end. It then has no regret or greedy return.
    pub stuck: bool,
    /// Its measures.
    #[serde(flatten)]
    pub measures: Measures<Option<f64>>,
}

/// All that is kept of one run.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct RunRecord {
    /// One for each checkpoint.
    pub readings: Vec<Reading>,
    /// Its table or weights at the end, if they were to be kept and it did not diverge.
    pub last_values: Option<Vec<f64>>,
    /// What it ran on: `avx512`, `avx2`, `portable`, or `plain` for one step at a time. No result depends on it.
    pub engine: &'static str,
}
