//! What holds a learner back, and what would mend it, in words.

use rl_lab::{Bottleneck, Cause, Findings, LearnerResult, Measure};

use crate::text;

/// A warning, with its cause and its remedy, if a result is far off.
pub(crate) fn far_off(findings: &Findings, result: &LearnerResult) -> Option<String> {
    let bottleneck = result.bottleneck.filter(|bottleneck| bottleneck.is_far_off)?;
    let size = |measure: Measure, name: &str| {
        let size = result.end.measures[measure].filter(|size| size.mean > 0.0)?;
        Some(format!("its {name} is {}", text::number(size.mean, 2)))
    };
    let error = size(Measure::WeightedQError, "typical error")
        .or(size(Measure::WeightedTargetError, "typical error"));
    let sizes = format!(
        "{} is far off: {}, on optimal values of up to {}.",
        result.name(),
        Vec::from_iter(error.into_iter().chain(size(Measure::Regret, "regret"))).join(" and "),
        text::number(result.cell.optimum.largest_value?, 3)
    );
    let cause = cause(bottleneck).map(|cause| format!(" {}.", text::capitalised(&cause)));
    Some(format!("{sizes}{} {}.", cause.unwrap_or_default(), remedy(findings, result, bottleneck.cause)))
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
        (Cause::TooFewSamples, _) => {
            "there are too few samples: solving a model counted from them would do little better".into()
        }
    })
}

fn remedy(findings: &Findings, result: &LearnerResult, cause: Option<Cause>) -> &'static str {
    let description = &result.description;
    let error = |result: &LearnerResult| result.end.measures.weighted_q_error.map_or(0.0, |error| error.mean);
    if description.settings.features.is_some() {
        // That least error is a worst one, so it shows the features at fault only if it is well above the typical.
        let are_too_poor = description.least_q_error.is_some_and(|least| least.low > error(result));
        return match cause == Some(Cause::BiasedTarget) || are_too_poor {
            true => "Use richer --features, or a table with --algo auto",
            false => "Try more --steps, another learner, or a table with --algo auto",
        };
    }
    // A learner with no step size is already one that is meant to waste nothing.
    let auto_did_no_better = findings.results.iter().any(|other| {
        other.question() == result.question()
            && other.description.settings.alpha.is_none()
            && error(other) > 0.5 * error(result)
    });
    let misses_pairs = result.end.measures.coverage.is_some_and(|coverage| coverage.mean < 1.0);
    match cause {
        Some(Cause::BiasedTarget) => {
            "If q* is what you want, use a learner that heads for it, such as --algo auto"
        }
        Some(Cause::TooFewSamples) if misses_pairs && !description.settings.plan.jumps() => {
            "It never tried some pairs: explore more, with --restart-every or a larger --epsilon"
        }
        Some(Cause::TooFewSamples) => "Take more --steps",
        Some(Cause::WastedSamples) if auto_did_no_better => {
            "Take more --steps, or count a model with --algo plug-in"
        }
        Some(Cause::WastedSamples) => "Use --algo auto",
        None if auto_did_no_better || description.bias.is_none() => {
            "The cause is not clear; try more --steps"
        }
        None => "The cause is not clear; try --algo auto, or more --steps",
    }
}
