//! What holds a learner back.

use std::collections::BTreeMap;

use rl_core::Target;
use rl_eval::{Measure, RobustSummary, Summary};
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
    pub(super) fn of(cell: &Cell, end: &Summary, middle: &BTreeMap<Measure, RobustSummary>) -> Option<Self> {
        let mean = |measure: Measure| end.measures[measure].map(|interval| interval.mean);
        let mut largest_value = cell.optimum.largest_value?;
        let error = mean(Measure::WeightedQError).or(mean(Measure::WeightedTargetError));
        if end.measures.weighted_q_error.is_none() {
            // The values of a poor policy can be far larger than the optimal ones.
            largest_value = largest_value.max(mean(Measure::StartEstimate).map_or(0.0, f64::abs));
        }
        let worst = error.into_iter().chain(mean(Measure::Regret)).reduce(f64::max)?;
        if worst.is_nan() || worst <= NEGLIGIBLE * largest_value || largest_value == 0.0 {
            return None;
        }

        let heads_for_optimum = cell.description.target == Target::optimal().to_string();
        let own = end
            .measures
            .weighted_target_error
            .or(end.measures.weighted_q_error.filter(|_| heads_for_optimum));
        let compared = own.zip(end.measures.plug_in_error);
        let ratio = compared.map(|(own, plug_in)| own.mean / plug_in.mean);
        let is_clear = end.seeds > 1 && compared.is_some_and(|(own, plug_in)| own.low > plug_in.high);
        // Near γ = 1, a rare draw of counts can be far enough off to make the mean alone.
        let median = middle.get(&Measure::PlugInError).map(|robust| robust.median.mean);
        let is_steady =
            mean(Measure::PlugInError).zip(median).is_some_and(|(mean, median)| mean <= 3.0 * median);
        let is_far_off = worst > FAR_OFF * largest_value;
        let is_only_regret = is_far_off && error.is_none_or(|error| error <= FAR_OFF * largest_value);

        let cause = match ratio {
            _ if own.zip(error).is_some_and(|(own, error)| error > 2.0 * own.mean) => {
                Some(Cause::BiasedTarget)
            }
            Some(ratio) if ratio > WASTEFUL && is_clear || ratio > BEYOND_LUCK => Some(Cause::WastedSamples),
            // Typical errors say nothing of a regret that comes from where runs seldom go.
            _ if is_only_regret => {
                mean(Measure::Coverage).filter(|&share| share < 1.0).map(|_| Cause::TooFewSamples)
            }
            Some(ratio) if ratio <= WASTEFUL && is_steady => Some(Cause::TooFewSamples),
            _ => None,
        };
        Some(Self { cause, is_far_off, over_plug_in: ratio.filter(|ratio| ratio.is_finite()) })
    }
}
