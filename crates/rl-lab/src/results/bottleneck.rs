//! What holds a learner back.

use rl_eval::{Measure, Summary};
use serde::Serialize;

use super::Cell;

/// A typical error or a regret above this share of the largest optimal value is far off.
const FAR_OFF: f64 = 0.05;
/// Below this share, an error is as good as none.
const NEGLIGIBLE: f64 = 1e-5;
/// A learner whose error is this many times the plug-in's would need four times the samples to match it.
const WASTEFUL: f64 = 2.0;
/// One run has no interval, and luck alone gives it this ratio about one time in thirty.
const BEYOND_LUCK: f64 = 20.0;

/// Why a learner's typical error against q* is not smaller.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Bottleneck {
    /// The main cause, if the measures show it.
    pub cause: Option<Cause>,
    /// Whether its typical error or its regret is over 5% of the largest optimal value.
    pub is_far_off: bool,
    /// Its typical error against its own target, over `plug_in_error`, if that is above 0.
    pub over_plug_in: Option<f64>,
}

/// One of the three things that can hold a learner back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// It is more than twice as far from q* as from its own target.
    BiasedTarget,
    /// Solving a model counted from as many samples would do much better.
    WastedSamples,
    /// That would do little better.
    TooFewSamples,
}

impl Bottleneck {
    /// `None` without an exact answer, or if nothing is amiss.
    pub(super) fn of(cell: &Cell, end: &Summary) -> Option<Self> {
        let mean = |measure: Measure| end.measures[measure].map(|interval| interval.mean);
        let largest_value = cell.optimum.largest_value?;
        let error = mean(Measure::WeightedQError)?;
        let worst = error.max(mean(Measure::Regret).unwrap_or(0.0));
        if worst <= NEGLIGIBLE * largest_value || largest_value == 0.0 {
            return None;
        }

        let heads_for_optimum = cell.description.target == rl_core::Target::optimal().to_string();
        let own = end
            .measures
            .weighted_target_error
            .or(end.measures.weighted_q_error.filter(|_| heads_for_optimum));
        let own_error = own.map(|own| own.mean);
        let compared = own.zip(end.measures.plug_in_error);
        let ratio = compared.map(|(own, plug_in)| own.mean / plug_in.mean);
        let is_clear = end.seeds > 1 && compared.is_some_and(|(own, plug_in)| own.low > plug_in.high);
        let cause = match (own_error, ratio) {
            (Some(own_error), _) if error > 2.0 * own_error => Some(Cause::BiasedTarget),
            // Its values are right where it goes, so its regret comes from where it seldom does.
            _ if error <= NEGLIGIBLE * largest_value => Some(Cause::TooFewSamples),

            (_, Some(ratio)) if ratio <= WASTEFUL => Some(Cause::TooFewSamples),
            (_, Some(ratio)) if is_clear || ratio > BEYOND_LUCK => Some(Cause::WastedSamples),
            _ => None,
        };
        let over_plug_in = ratio.filter(|ratio| ratio.is_finite());
        Some(Self { cause, is_far_off: worst > FAR_OFF * largest_value, over_plug_in })
    }
}
