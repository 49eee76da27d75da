//! What an experiment found, in sentences and rows that the terminal and the report share.

use rl_eval::Interval;

use rl_lab::{Best, Findings, LearnerResult, Measure, Merged};

use super::bottleneck::far_off;
use crate::text;

/// With more results than this, the terminal shows only each learner's best.
const MOST_PRINTED: usize = 40;
const MOST_GAPS: usize = 10;

/// An experiment's results.
pub fn merged(merged: &Merged) -> String {
    let results = &merged.findings.results;
    let runs: u64 = results.iter().map(|result| result.end.seeds).sum();
    let mut summary = format!(
        "{}: {} of {}",
        merged.title,
        text::counted(runs, "run"),
        text::counted(results.len(), "cell")
    );
    if merged.seconds > 0.0 {
        summary += &format!(
            ", {} of them new, in {} s",
            text::count(merged.new_runs),
            text::number(merged.seconds, 2)
        );
    }
    summary += "\n";
    for best in merged.findings.by_question() {
        let is_shown = |&(place, result): &(usize, &LearnerResult)| {
            result.question() == best[0].question
                && (results.len() <= MOST_PRINTED || best.iter().any(|best| best.result == place))
        };
        let shown = results.iter().enumerate().filter(is_shown).map(|(_, result)| result);
        let warnings = best.iter().filter_map(|best| far_off(&merged.findings, &results[best.result]));
        summary += &format!(
            "\n{}\n{}\n{}",
            finding(&merged.findings, best),
            String::from_iter(warnings.map(|warning| warning + "\n")),
            text::table(rows(shown, best[0].measure), 1)
        );
    }
    summary + "\n" + &String::from_iter(caveats(merged).map(|note| note + ".\n"))
}

/// What is missing, and the notes.
pub(crate) fn caveats(merged: &Merged) -> impl Iterator<Item = String> {
    let gaps = merged.missing.iter().take(MOST_GAPS).map(|gap| {
        let seeds = gap.seeds.iter().map(|seeds| format!("{} to {}", seeds.start, seeds.end - 1));
        format!("Missing from {}: seeds {}", gap.cell, Vec::from_iter(seeds).join(", "))
    });
    let more = merged.missing.len().checked_sub(MOST_GAPS).filter(|&more| more > 0);
    let more = more.map(|more| format!("Runs are missing from {more} more cells; --json lists them all"));
    gaps.chain(more).chain(merged.notes.iter().cloned())
}

/// The answer to one question, in a sentence or two.
pub(crate) fn finding(findings: &Findings, best: &[Best]) -> String {
    let first = &best[0];
    let objective = findings.results[best[0].result].cell.scoring.objective;
    let question = &first.question;
    let measure = objective.label(first.measure);
    let name = |best: &Best| findings.results[best.result].name();
    let Some(score) = first.score else {
        return format!(
            "On {question}, no run is scored on {measure}: all are missing, diverged or stuck, or it does not apply."
        );
    };
    let score = text::interval(score);
    let mut sentence = format!("On {question}, {} scores {score} on {measure}.", name(first));
    if let Some(second) = best.get(1) {
        let other = name(second);
        let runs = text::counted(second.seeds, "run");
        let gap = findings.difference(first, second).filter(|gap| gap.seeds > 1);
        sentence = match (second.score.map(text::interval), gap) {
            (None, _) => format!("{sentence} No run of {other} has a score to compare."),
            (Some(own), _) if second.left_out * first.seeds > first.left_out * second.seeds => {
                format!(
                    "{sentence} It ranks above {other}, which has no score in {} of {runs}, and {own} in the rest.",
                    second.left_out
                )
            }
            (Some(own), None) => {
                format!(
                    "{sentence} {other} scores {own}, on too few of the same seeds to compare; run more seeds."
                )
            }
            (_, Some(gap)) if gap.is_established => {
                let lead = gap
                    .difference
                    .map(|gap| if gap.mean < 0.0 { gap.negated() } else { gap })
                    .map(text::interval)
                    .unwrap_or_default();
                format!(
                    "On {question}, {} does best on {measure}, at {score}, which beats {other} by {lead}.",
                    name(first)
                )
            }
            (Some(own), gap) => {
                let looks_apart = gap.and_then(|gap| gap.difference).is_some_and(|gap| !gap.holds(0.0));
                let allowing = if looks_apart { ", allowing for the number of comparisons" } else { "" };
                format!(
                    "On {question}, these seeds cannot tell {} from {other} on {measure}{allowing}: {score} against {own}.",
                    name(first)
                )
            }
        };
    }
    if first.left_out > 0 {
        sentence += &format!(
            " The first has no score in {} of {}.",
            first.left_out,
            text::counted(first.seeds, "run")
        );
    }
    if best.iter().any(|best| best.candidates > 1) {
        sentence += if first.is_held_out {
            " Settings were chosen on the even seeds, and scored on the odd."
        } else {
            " Settings were chosen on the one seed that scores them, which flatters them."
        };
    }
    sentence
}

/// A header, and a row for each result over all its seeds.
pub(crate) fn rows<'a>(
    results: impl Iterator<Item = &'a LearnerResult> + Clone,
    measure: Measure,
) -> Vec<Vec<String>> {
    let objective = results.clone().next().map(|result| result.cell.scoring.objective).unwrap_or_default();
    let has_tolerance = results.clone().any(|result| result.to_tolerance.is_some());
    let header = ["", objective.label(measure), "median", "interquartile mean", "runs", "diverged", "stuck"]
        .map(String::from);
    let row = |result: &LearnerResult| {
        let end = &result.end;
        let middle = result.middle.get(&measure);
        let [median, trimmed] =
            [middle.map(|middle| middle.median), middle.map(|middle| middle.interquartile_mean)];
        let centre = |interval: Option<Interval>| {
            interval.map_or("–".into(), |interval| text::number(interval.mean, 4))
        };
        let cells = [
            result.setting(),
            end.measures[measure].map_or("–".into(), text::interval),
            centre(median),
            centre(trimmed),
        ];
        let counts = [end.seeds, end.diverged, end.stuck].map(text::count);
        cells
            .into_iter()
            .chain(counts)
            .chain(has_tolerance.then(|| reach(result).unwrap_or_default()))
            .collect()
    };
    let header =
        header.into_iter().chain(has_tolerance.then(|| "median steps to the tolerance".into())).collect();
    [header].into_iter().chain(results.map(row)).collect()
}

pub(super) fn reach(result: &LearnerResult) -> Option<String> {
    let reach = result.to_tolerance?;
    let median = reach.median_steps.map_or("never".into(), |steps| text::count(steps as u64));
    Some(format!("{median} ({} of {} did)", reach.reached, result.end.seeds))
}
