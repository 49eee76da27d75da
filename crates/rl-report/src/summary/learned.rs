use rl_core::{Budget, PolicyTable};
use rl_eval::{MeasureKind, Summary};

use super::bottleneck::{far_off, held_back};
use super::findings::{finding, reach};
use rl_lab::{Description, Learned, LearnerResult, Measure, Optimum, Problem, ResolvedSettings};

use crate::text;

const USUAL_ROWS: [Measure; 11] = [
    Measure::WeightedQError,
    Measure::WeightedTargetError,
    Measure::PlugInError,
    Measure::QError,
    Measure::TargetError,
    Measure::Regret,
    Measure::GreedyReturn,
    Measure::ApproximateGap,
    Measure::EpisodeReturn,
    Measure::Agreement,
    Measure::Coverage,
];
/// Where episodes never end there are no returns, and each of these takes the place of one.
const STAND_INS: [(Measure, Measure); 2] =
    [(Measure::GreedyRewardPerStep, Measure::GreedyReturn), (Measure::RewardPerStep, Measure::EpisodeReturn)];

/// What `learn` found. `problem` is what was learned, if it is finite.
pub fn learned(learned: &Learned, problem: Option<&Problem>) -> String {
    let mut summary = text::heading(&learned.info);
    let warnings = learned.findings.results.iter().filter_map(|result| far_off(&learned.findings, result));
    summary.extend(warnings.map(|warning| warning + "\n"));
    summary += &settings(learned);
    summary += &match (problem, learned.optimum) {
        (Some(problem), Optimum { start_value: Some(value), error_bound: Some(bound), .. }) => {
            format!(
                "The optimal {} at the start is {}.\n",
                problem.info.objective.word("value", "cost"),
                text::bounded(value, bound)
            )
        }
        (_, Optimum { approximate_optimum: Some(value), .. }) => {
            format!(
                "The best return is approximately {}, which a finely discretised solution earns.\n",
                text::number(value, 3)
            )
        }
        _ => String::new(),
    };
    summary += &format!("\n{}\n", measures(learned));

    let end = &learned.findings.results[0].end;
    let spread = match end.seeds {
        1 => end.measures.greedy_margin.map(
            |_| "One run, ± a 95% interval over its greedy episodes. Other seeds may learn other policies.",
        ),
        _ => Some("Means over seeds, ± a 95% interval."),
    };
    let typical = problem.map(|_| "A typical error weights each pair by its visits.");
    summary += &(spread.into_iter().chain(typical).collect::<Vec<_>>().join(" ") + "\n");
    for result in &learned.findings.results {
        let LearnerResult {
            description: Description { algo, target, target_note, bias, notes, .. },
            end,
            ..
        } = result;
        summary += &match (target_note, bias.filter(|&bias| bias > 0.0)) {
            _ if end.diverged == end.seeds => format!("{algo} diverged in every run.\n"),
            _ if problem.is_none() => String::new(),
            (Some(note), _) => format!("{algo} has no target to measure against: {note}.\n"),
            (None, Some(bias)) => {
                format!("{algo} heads for {target}, which is up to {} from q*.\n", text::number(bias, 4))
            }
            (None, None) => format!("{algo} heads for {target}.\n"),
        };
        summary.extend(held_back(result).map(|cause| cause + "\n"));
        summary.extend(notes.iter().map(|note| format!("{algo} {note}.\n")));
    }
    let rivals = learned.findings.by_question().filter(|best| best.len() > 1);
    summary.extend(rivals.map(|best| finding(&learned.findings, best) + "\n"));
    summary.extend(learned.notes.iter().map(|note| format!("{note}.\n")));
    for LearnerResult { description: Description { algo, .. }, mean: rl_lab::Mean { policy, .. }, .. } in
        &learned.findings.results
    {
        if let Some(path) = problem.zip(policy.as_ref()).and_then(|(problem, policy)| path(problem, policy)) {
            summary += &format!("\n{algo}, greedy in its mean table:\n{path}");
        }
    }
    let steps: u64 = learned.findings.results.iter().map(|result| result.end.steps).sum();
    summary + &format!("\n{} in {} s\n", text::counted(steps, "step"), text::number(learned.seconds, 2))
}

/// The way that a policy goes on the problem's grid, if it has one to draw.
fn path(problem: &Problem, policy: &PolicyTable) -> Option<String> {
    let grid = problem.small_grid()?;
    Some(match *problem.model.start() {
        [(start, _)] => grid.draw_path(start, |state| policy.action(state)),
        _ => grid.draw_policy(|state| policy.action(state)),
    })
}

/// The first learner's settings, and then how each learner's differ.
fn settings(learned: &Learned) -> String {
    let first = &learned.findings.results[0];
    let shared = phrases(&first.description.settings);
    let seeds = text::counted(first.end.seeds, "seed");
    let mut lines =
        format!("{seeds} from {} × {}\n{}\n", learned.seed, shared[..2].join("; "), shared[2..].join("; "));
    for LearnerResult { description: description @ Description { algo, settings, .. }, .. } in
        &learned.findings.results
    {
        let different = phrases(settings).into_iter().filter(|phrase| !shared.contains(phrase));
        let own = Vec::from_iter(own_phrases(description, different));
        if !own.is_empty() {
            lines += &format!("{algo}: {}\n", own.join("; "));
        }
    }
    lines
}

/// What a learner stands for, then some of its settings, and then its own options.
pub(crate) fn own_phrases(
    description: &Description,
    settings: impl Iterator<Item = String>,
) -> impl Iterator<Item = String> {
    let name = description.stands_for.iter().map(|name| format!("it is {name}"));
    let own = description
        .settings
        .own
        .iter()
        .map(|(option, value)| format!("{option} {}", rl_lab::value_text(value)));
    name.chain(settings).chain(own)
}

pub(crate) fn phrases(
    ResolvedSettings { plan, alpha, behaviour, initial, initial_table, features, .. }: &ResolvedSettings,
) -> [String; 5] {
    let steps = |steps: std::num::NonZeroU64| text::counted(steps.get(), "step");
    let length = match plan.budget {
        Budget::Steps(steps) => text::counted(steps, "step"),
        Budget::Episodes(episodes) => text::counted(episodes, "episode"),
    };
    let limit = plan.time_limit.map(|limit| format!(", with episodes cut after {}", steps(limit)));
    let restarts = plan.restart_every.map_or("no restarts".into(), |period| {
        format!("a restart from a random state every {}", steps(period))
    });
    [
        length + &limit.unwrap_or_default(),
        restarts + if plan.exploring_starts { ", and exploring starts" } else { "" },
        alpha.map_or("no alpha to tune".into(), |alpha| format!("alpha {alpha}")),
        format!("behaviour {behaviour}"),
        match (features, initial_table) {
            (Some(features), _) => format!("features {features}"),
            (_, Some(table)) => format!("values start from {table}"),
            _ => format!("values start at {initial}"),
        },
    ]
}

/// A row for each measure that some learner has, and a column for each learner.
fn measures(learned: &Learned) -> String {
    let results = &learned.findings.results;
    let mut rows = vec![Vec::from_iter(
        [String::new()].into_iter().chain(results.iter().map(|result| result.description.algo.clone())),
    )];
    let mut row = |name: &str, cell: &dyn Fn(&LearnerResult) -> Option<String>| {
        let cells: Vec<_> = results.iter().map(cell).collect();
        if cells.iter().any(Option::is_some) {
            rows.push(
                [name.into()]
                    .into_iter()
                    .chain(cells.into_iter().map(|cell| cell.unwrap_or("–".into())))
                    .collect(),
            );
        }
    };
    let count = |of: fn(&Summary) -> u64| {
        let is_shown = results.iter().any(|result| of(&result.end) > 0);
        move |result: &LearnerResult| is_shown.then(|| text::count(of(&result.end)))
    };
    let cell = &results[0].cell;
    let stands_in = |measure: Measure| {
        let lacks = |usual: Measure| {
            results.iter().any(|result| result.end.stuck == 0 && result.end.measures[usual].is_none())
        };
        STAND_INS.iter().any(|&(stand_in, usual)| stand_in == measure && lacks(usual))
    };
    let is_shown =
        |&measure: &Measure| measure == cell.scoring.score || cell.has_named_measures() || stands_in(measure);
    let others =
        cell.measures.iter().copied().filter(|measure| !USUAL_ROWS.contains(measure)).filter(is_shown);
    for measure in USUAL_ROWS.into_iter().chain(others) {
        row(learned.info.objective.label(measure), &|result| {
            let interval = result.end.measures[measure]?;
            Some(if measure.kind() == MeasureKind::Share {
                format!("{:.1}%", 100.0 * interval.mean)
            } else {
                text::interval(interval)
            })
        });
        match measure {
            Measure::QError => row("  the least that its features allow", &|result| {
                let least = result.description.least_q_error?;
                let [low, high] = [least.low, least.high].map(|error| text::number(error, 2));
                Some(if low == high { low } else { format!("{low} to {high}") })
            }),
            Measure::ApproximateGap => {
                row("  runs left out, whose policy may never end", &count(|end| end.stuck))
            }
            _ => {}
        }
    }
    row(&format!("median steps until {} is within the tolerance", cell.scoring.score), &reach);
    row("runs left out of every row: diverged", &count(|end| end.diverged));
    text::table(rows, 1)
}
