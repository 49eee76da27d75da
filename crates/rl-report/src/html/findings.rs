//! The report of an experiment, or of `learn`.

use maud::{Markup, html};
use rl_core::{Budget, QTable};
use rl_eval::MeasureKind;
use serde_json::Value;

use super::chart::{Chart, Scale, Series};
use super::map::map;
use super::{Page, Report, notes, table};
use crate::summary::bottleneck::{far_off, held_back};
use crate::summary::findings::{caveats, finding, rows};
use crate::summary::learned::{own_phrases, phrases};
use rl_lab::{Best, Findings, Learned, LearnerResult, Measure, Merged, Objective, Picture};

use crate::text;

/// The measures whose curves are drawn after the score's, unless the experiment chose its own.
const USUAL_CURVES: [Measure; 4] =
    [Measure::RecentReturn, Measure::GreedyReturn, Measure::WeightedQError, Measure::WeightedTargetError];
/// With no more results than this for a question, all get curves; otherwise each learner's best.
const MOST_CURVES: usize = 6;
const MOST_LINES: usize = 12;

/// The results as a page.
pub fn merged(merged: &Merged) -> Report {
    report(&merged.title, &merged.findings, caveats(merged).collect(), &merged.texts)
}

/// The results as a page. `command` is what was asked for.
pub fn learned(learned: &Learned, command: &str) -> Report {
    report(
        &format!("Learning {}", learned.info.problem),
        &learned.findings,
        learned.notes.clone(),
        &[command.into()],
    )
}

fn report(title: &str, findings: &Findings, caveats: Vec<String>, commands: &[String]) -> Report {
    let mut page = Page::default();
    let body = html! {
        @for best in findings.by_question() {
            p.finding { (finding(findings, best)) }
            @for warning in best.iter().filter_map(|best| far_off(findings, &findings.results[best.result])) { p.finding { (warning) } }
            (table(&ranking(findings, best)))
            @for cause in best.iter().filter_map(|best| held_back(&findings.results[best.result])) { p { (cause) } }
        }
        p.quiet { "Figures after ± and shaded bands are 95% intervals over seeds. Differences are taken seed by seed." }
        (notes(caveats))
        @for best in findings.by_question() { (Question::new(findings, best).section(&mut page)) }
    };
    page.finish(title, body, commands)
}

fn ranking(findings: &Findings, best: &[Best]) -> Vec<Vec<String>> {
    let measure = findings.results[best[0].result].cell.scoring.objective.label(best[0].measure);
    let row = |other: &Best| {
        let gap =
            findings.difference(&best[0], other).and_then(|gap| gap.difference).map(|gap| gap.negated());
        let [score, gap] = [other.score, gap].map(|interval| interval.map_or("–".into(), text::interval));
        vec![other.setting.clone(), score, gap, text::count(other.seeds), text::count(other.left_out)]
    };
    let header = ["", measure, "less the first's", "runs", "left out"].map(String::from).to_vec();
    [header].into_iter().chain(best.iter().map(row)).collect()
}

/// The name of a line in a chart, and a result that it passes through.
type Line<'a> = (String, &'a LearnerResult);

/// The results that answer one question.
struct Question<'a> {
    score: Measure,
    objective: Objective,
    all: Vec<&'a LearnerResult>,
    /// Each learner's best, in the experiment's order.
    chosen: Vec<&'a LearnerResult>,
}

impl<'a> Question<'a> {
    fn new(findings: &'a Findings, best: &[Best]) -> Self {
        let mut places = Vec::from_iter(best.iter().map(|best| best.result));
        places.sort_unstable();
        Self {
            score: best[0].measure,
            objective: findings.results[places[0]].cell.scoring.objective,
            all: findings.results.iter().filter(|result| result.question() == best[0].question).collect(),
            chosen: places.into_iter().map(|place| &findings.results[place]).collect(),
        }
    }

    fn section(&self, page: &mut Page) -> Markup {
        let first = self.all[0];
        let axes = self.all.iter().flat_map(|result| result.tunings().map(|(option, _)| option));
        let by_learner =
            Vec::from_iter(self.chosen.iter().map(|&best| (best.description.algo.clone(), best)));
        let optimum = first.cell.optimum;
        let worth = self.objective.word("value", "cost");
        let others = if first.cell.has_named_measures() { &first.cell.measures[..] } else { &USUAL_CURVES };
        html! {
            h2 { (first.question()) }
            p {
                (text::heading(&first.cell.info).trim_end()) ". "
                @if let Some(value) = optimum.start_value { "The optimal " (worth) " at the start is " (text::number(value, 6)) "." }
                @if let Some(value) = optimum.approximate_optimum { "The best return is approximately " (text::number(value, 3)) "." }
            }
            div.figures {
                @for measure in [self.score].into_iter().chain(others.iter().copied().filter(|&other| other != self.score)) {
                    (page.figure(&text::capitalised(self.objective.label(measure)), self.curves(measure)))
                }
                @for option in indexmap::IndexSet::<_>::from_iter(axes) {
                    (page.figure(&format!("Sensitivity to {option}, about each learner's best setting"), self.sensitivity(option, &by_learner)))
                }
                @for (best, option, lines) in self.chosen.iter().filter_map(|best| self.families(best)) {
                    (page.figure(&format!("Every setting of {best}, against {option}"), self.sensitivity(option, &lines)))
                }
            }
            @for result in &self.chosen { (pictures(page, result)) }
            h3 { "Every setting, over all its seeds" }
            (table(&rows(self.all.iter().copied(), self.score)))
            ul { @for result in &self.chosen { li { (about(result)) } } }
        }
    }

    /// For a learner with two axes: its name, the axis with more values, and a result for each value of the other.
    fn families(&self, best: &'a LearnerResult) -> Option<(&'a str, &'a str, Vec<Line<'a>>)> {
        let algo = &best.description.algo;
        let by_value = |option: &'a String| {
            let own = self.all.iter().filter(|result| result.description.algo == *algo);
            let named = own.filter_map(|&result| {
                Some((format!("{option} {}", rl_lab::value_text(result.axes.get(option)?)), result))
            });
            (option, Vec::from_iter(indexmap::IndexMap::<_, _>::from_iter(named)))
        };
        let mut axes = Vec::from_iter(
            best.tunings().map(|(option, _)| by_value(option)).filter(|(_, values)| values.len() > 1),
        );
        axes.sort_by_key(|(_, values)| values.len());
        let [(_, lines), (option, _)] = <[_; 2]>::try_from(axes).ok()?;
        (lines.len() <= MOST_LINES).then_some((algo, option, lines))
    }

    /// A footnote, if some of its points leave out runs.
    fn omissions(
        &self,
        measure: Measure,
        points: fn(&LearnerResult) -> &[rl_eval::Summary],
    ) -> Option<String> {
        let left_out = |point: &rl_eval::Summary| {
            (point.diverged + if measure.needs_an_ending() { point.stuck } else { 0 }, point.seeds)
        };
        let drawn = self
            .all
            .iter()
            .flat_map(|result| points(result))
            .filter(|point| point.measures[measure].is_some());
        let (most, seeds) = drawn.map(left_out).max().filter(|&(most, _)| most > 0)?;
        Some(format!("A point leaves out runs that diverged or were stuck: up to {most} of {seeds}."))
    }

    fn curves(&self, measure: Measure) -> Option<String> {
        let plan = self.all[0].description.settings.plan;
        let shown = if self.all.len() <= MOST_CURVES { &self.all } else { &self.chosen };
        let line = |measure: Measure, style: usize, result: &LearnerResult| {
            let point = |(index, summary): (usize, &rl_eval::Summary)| {
                Some((result.description.settings.checkpoint(index) as f64, summary.measures[measure]?))
            };
            Series {
                name: result.setting(),
                style,
                points: result.curve.iter().enumerate().filter_map(point).collect(),
            }
        };
        let unit = if let Budget::Episodes(_) = plan.budget { "episodes" } else { "steps" };
        let mut series =
            Vec::from_iter(shown.iter().enumerate().map(|(style, result)| line(measure, style, result)));
        if let Some(last) = shown.last().filter(|last| {
            measure == Measure::WeightedQError && last.curve[0].measures.plug_in_error.is_some()
        }) {
            let name = format!("what the samples of {} allow", last.name());
            series.push(Series { name, ..line(Measure::PlugInError, shown.len(), last) });
        }
        // Checkpoints that crowd toward the start need a log axis to be seen, and then power laws are straight lines.
        let listed = &self.all[0].description.settings.checkpoints_at;
        let is_log = listed.len() > 2 && listed[(listed.len() - 1) / 2] < plan.budget.amount() / 4;
        let mut up = self.axis(measure, &series);
        let never_vanishes =
            series.iter().flat_map(|series| &series.points).all(|(_, point)| point.mean > 0.0);
        if is_log && measure.kind() == MeasureKind::Shortfall && never_vanishes {
            up.1 = Scale::Log;
        }
        let footnote = self.omissions(measure, |result| &result.curve);
        let chart = Chart {
            across: (unit.into(), if is_log { Scale::Log } else { Scale::Linear }),
            up,
            series,
            footnote,
        };
        (plan.checkpoints > 1).then(|| chart.draw()).flatten()
    }

    fn axis(&self, measure: Measure, series: &[Series]) -> (String, Scale) {
        let means = || series.iter().flat_map(|series| &series.points).map(|(_, interval)| interval.mean);
        let is_wide = means().fold(0.0, f64::max) > 10.0 * means().fold(f64::INFINITY, f64::min);
        let is_log = measure.kind() == MeasureKind::Error || measure.kind() == MeasureKind::Length && is_wide;
        (self.objective.label(measure).into(), if is_log { Scale::Log } else { Scale::Linear })
    }

    /// A chart of the score against an axis. It has a line through each result that is given, with that line's name.
    fn sensitivity(&self, option: &str, lines: &[Line]) -> Option<String> {
        let values = Vec::from_iter(indexmap::IndexSet::<_>::from_iter(
            self.all.iter().filter_map(|result| result.axes.get(option)),
        ));
        let numbers: Option<Vec<f64>> = values.iter().map(|value| value.as_f64()).collect();
        let place = |value: &Value| match &numbers {
            Some(_) => value.as_f64(),
            None => values.iter().position(|&other| other == value).map(|place| place as f64),
        };
        let scale = match &numbers {
            None => Scale::Named(
                values
                    .iter()
                    .map(|value| tail(&rl_lab::value_text(value), 52 / values.len().max(1)))
                    .collect(),
            ),
            Some(numbers)
                if numbers.iter().all(|&low| low > 0.0)
                    && numbers.iter().any(|&low| numbers.iter().any(|&high| high > 25.0 * low)) =>
            {
                Scale::Log
            }
            Some(_) => Scale::Linear,
        };
        let series = |(style, (name, best)): (usize, &Line)| {
            let is_beside = |other: &&&LearnerResult| {
                other.description.algo == best.description.algo
                    && best
                        .tunings()
                        .all(|(axis, value)| axis == option || other.axes.get(axis) == Some(value))
            };
            let point = |other: &&LearnerResult| {
                Some((place(other.axes.get(option)?)?, other.end.measures[self.score]?))
            };
            let mut points = Vec::from_iter(self.all.iter().filter(is_beside).filter_map(point));
            points.sort_by(|a, b| a.0.total_cmp(&b.0));
            Series { name: name.clone(), style, points }
        };
        let series = Vec::from_iter(lines.iter().enumerate().map(series));
        let footnote = self.omissions(self.score, |result| std::slice::from_ref(&result.end));
        let chart =
            Chart { across: (option.into(), scale), up: self.axis(self.score, &series), series, footnote };
        (values.len() > 1).then(|| chart.draw()).flatten()
    }
}

/// On a grid, the learned and the optimal policy, and a map of the error.
fn pictures(page: &mut Page, result: &LearnerResult) -> Markup {
    let table =
        |picture: &Picture| QTable::from_values(picture.optimal.action_sets(), result.pictured.clone()?).ok();
    let Some((picture, learned)) =
        result.cell.picture.as_ref().and_then(|picture| Some((picture, table(picture)?)))
    else {
        return html! {};
    };
    let optimal = &picture.optimal;
    let algo = &result.description.algo;
    let objective = result.cell.scoring.objective;
    let worth = objective.word("value", "cost");
    let policy = |q: &QTable| {
        Some(map(
            picture,
            worth,
            |state| objective.signed(q.state_value(state)),
            |state| q.greedy_action(state),
        ))
    };
    let error = |state| {
        learned
            .row(state)
            .iter()
            .zip(optimal.row(state))
            .map(|(own, exact)| (own - exact).abs())
            .fold(0.0, f64::max)
    };
    html! {
        h3 { (result.setting()) ", in the mean table of its first runs" }
        div.figures.grids {
            (page.figure(&format!("The greedy policy of {algo}"), policy(&learned)))
            (page.figure("An optimal policy", policy(optimal)))
            (page.figure(&format!("Where {algo} is wrong"), Some(map(picture, "greatest |Q − q*| in the cell", error, |_| None))))
        }
    }
}

/// A learner's settings, its target and its notes.
fn about(result: &LearnerResult) -> String {
    let description = &result.description;
    let settings =
        Vec::from_iter(own_phrases(description, phrases(&description.settings).into_iter())).join("; ");
    let target = description
        .reachable_pairs
        .filter(|_| description.target_note.is_none())
        .map(|_| format!(" It heads for {}.", description.target));
    let notes = String::from_iter(description.notes.iter().map(|note| format!(" It {note}.")));
    format!("{}: {settings}.{}{notes}", description.algo, target.unwrap_or_default())
}

/// The end of a text, which is where schedules and features differ.
fn tail(text: &str, most: usize) -> String {
    let hidden = text.chars().count().saturating_sub(most);
    (hidden > 0).then_some('…').into_iter().chain(text.chars().skip(hidden)).collect()
}
