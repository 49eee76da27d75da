//! What holds a learner back, and what would mend it, in words.

use rl_lab::{Bottleneck, Cause, LearnerResult, Measure};

use crate::text;

/// The learners that are about as accurate as their samples allow, on a table.
const EFFICIENT: [&str; 3] = ["auto", "vr-q", "plug-in"];

/// A warning, with its cause and its remedy, if a result is far off.
pub(crate) fn far_off(result: &LearnerResult) -> Option<String> {
    let bottleneck = result.bottleneck.filter(|bottleneck| bottleneck.is_far_off)?;
    let size = |measure: Measure| result.end.measures[measure].map(|interval| text::number(interval.mean, 2));
    let regret = size(Measure::Regret)
        .filter(|regret| regret != "0")
        .map(|regret| format!(" and its regret {regret}"));
    let sizes = format!(
        "{} is far off: its typical error is {}{}, on values of up to {}.",
        result.name(),
        size(Measure::WeightedQError)?,
        regret.unwrap_or_default(),
        text::number(result.cell.optimum.largest_value?, 3)
    );
    let cause = cause(bottleneck).map(|cause| format!(" {}.", text::capitalised(&cause)));
    Some(format!("{sizes}{} {}.", cause.unwrap_or_default(), remedy(result, bottleneck)))
}

/// The cause alone, if a result is not far off.
pub(crate) fn held_back(result: &LearnerResult) -> Option<String> {
    let cause = cause(result.bottleneck.filter(|bottleneck| !bottleneck.is_far_off)?)?;
    Some(format!("What limits {}: {cause}.", result.name()))
}

fn cause(Bottleneck { cause, over_plug_in, .. }: Bottleneck) -> Option<String> {
    let ratio = over_plug_in.map(|ratio| text::number(ratio, 2));
    Some(match (cause?, ratio) {
        (Cause::BiasedTarget, _) => "its target is biased, and it is nearer to that than to q*".into(),
        (Cause::WastedSamples, Some(ratio)) => {
            format!("it wastes samples, with {ratio} times the error that they allow")
        }
        (Cause::WastedSamples, None) => "it wastes samples, which allow the exact answer".into(),
        (Cause::TooFewSamples, _) => "there are too few samples for any learner to do much better".into(),
    })
}

fn remedy(result: &LearnerResult, Bottleneck { cause, .. }: Bottleneck) -> &'static str {
    let settings = &result.description.settings;
    let has_features = settings.features.is_some();
    let is_efficient = !has_features && EFFICIENT.contains(&result.description.algo.as_str());
    let misses_pairs = result.end.measures.coverage.is_some_and(|coverage| coverage.mean < 1.0);
    match cause {
        Some(Cause::BiasedTarget) | None if has_features => "Use richer --features, or a table",
        Some(Cause::BiasedTarget) => {
            "If q* is what you want, use a learner that heads for it, such as --algo auto"
        }
        Some(Cause::WastedSamples) if has_features => "Try another --alpha, or a table with --algo auto",
        Some(Cause::WastedSamples) if !is_efficient => "Use --algo auto",
        Some(Cause::WastedSamples) => "Take more --steps, or count a model with --algo plug-in",
        Some(Cause::TooFewSamples) if misses_pairs && !settings.plan.jumps() => {
            "It never tried some pairs: explore more, with --restart-every or a larger --epsilon"
        }
        Some(Cause::TooFewSamples) => "Take more --steps",
        None => {
            "To find the cause, take more --seeds, with plug_in_error and weighted_target_error among the --measures"
        }
    }
}
