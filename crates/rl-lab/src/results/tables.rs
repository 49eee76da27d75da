//! Results as tidy tables.

use std::io::{Result, Write};

use rl_core::{Budget, Labels};
use rl_io::TableWriter;

use super::{Findings, LearnerResult};
use crate::{Measure, value_text};

impl Findings {
    /// Writes a row for each measure at each checkpoint.
    pub fn write_curves(&self, out: &mut dyn Write) -> Result<()> {
        let columns =
            ["checkpoint", "steps", "episodes", "measure", "mean", "low", "high", "diverged", "stuck"];
        self.write(out, &columns, |result, begin, table| {
            let settings = &result.description.settings;
            for (index, summary) in result.curve.iter().enumerate().filter(|(_, summary)| summary.seeds > 0) {
                let episodes = matches!(settings.plan.budget, Budget::Episodes(_))
                    .then(|| settings.checkpoint(index) as f64);
                for &measure in &result.cell.measures {
                    let interval = summary.measures[measure];
                    begin(table)?;
                    table
                        .number((index + 1) as f64)?
                        .number(summary.steps as f64 / summary.seeds as f64)?
                        .number(episodes)?;
                    table
                        .label(measure.name())?
                        .number(interval.map(|i| i.mean))?
                        .number(interval.map(|i| i.low))?;
                    table
                        .number(interval.map(|i| i.high))?
                        .number(summary.diverged as f64)?
                        .number(summary.stuck as f64)?
                        .end_row()?;
                }
            }
            Ok(())
        })
    }

    /// Writes a row for each run, with its measures at its end.
    pub fn write_runs(&self, out: &mut dyn Write) -> Result<()> {
        let measures = Vec::from_iter(
            Measure::ALL
                .iter()
                .copied()
                .filter(|measure| self.results.iter().any(|result| result.middle.contains_key(measure))),
        );
        let has_tolerance = self.results.iter().any(|result| result.to_tolerance.is_some());
        let names = measures
            .iter()
            .map(|measure| measure.name())
            .chain(has_tolerance.then_some("steps_to_tolerance"));
        let columns = Vec::from_iter(["seed", "steps", "diverged", "stuck"].into_iter().chain(names));
        self.write(out, &columns, |LearnerResult { runs, steps_to_tolerance, .. }, begin, table| {
            for (place, run) in runs.iter().enumerate() {
                begin(table)?;
                table.label(&run.seed.to_string())?.numbers(&[
                    run.steps as f64,
                    run.diverged.into(),
                    run.stuck.into(),
                ])?;
                let reached = has_tolerance
                    .then(|| steps_to_tolerance.get(place).copied().filter(|steps| steps.is_finite()));
                let values = measures.iter().map(|&measure| run.measures[measure]).chain(reached);
                values.into_iter().try_fold(&mut *table, |row, value| row.number(value))?.end_row()?;
            }
            Ok(())
        })
    }

    /// Writes a row for each pair of each run's last table, if those were kept. The labels are the problem's.
    pub fn write_run_tables(&self, out: &mut dyn Write, [states, actions]: &[Labels; 2]) -> Result<()> {
        self.write(out, &["seed", "state", "action", "q"], |result, begin, table| {
            for (seed, q) in &result.mean.run_tables {
                let sets = q.action_sets();
                let seed = seed.to_string();
                for state in 0..sets.states() {
                    for (action, &value) in sets.actions_of(state).zip(q.row(state)) {
                        begin(table)?;
                        table
                            .label(&seed)?
                            .label_of(states, state)?
                            .label_of(actions, action)?
                            .number(value)?
                            .end_row()?;
                    }
                }
            }
            Ok(())
        })
    }

    /// `rows` is given each result, and what begins one of its rows with its problem, learner and axes.
    fn write(
        &self,
        out: &mut dyn Write,
        columns: &[&str],
        rows: impl Fn(&LearnerResult, &dyn Fn(&mut TableWriter) -> Result<()>, &mut TableWriter) -> Result<()>,
    ) -> Result<()> {
        let axes: indexmap::IndexSet<&String> =
            self.results.iter().flat_map(|result| result.axes.keys()).collect();
        let heading = |axis: &&String| {
            if columns.contains(&axis.as_str()) { format!("{axis}_option") } else { axis.to_string() }
        };
        let headings = Vec::from_iter(axes.iter().map(heading));
        let header = ["problem", "algo"]
            .into_iter()
            .chain(headings.iter().map(String::as_str))
            .chain(columns.iter().copied());
        let mut table = TableWriter::new(out, &Vec::from_iter(header))?;
        for result in &self.results {
            let values = axes.iter().map(|&axis| result.axes.get(axis).map(value_text).unwrap_or_default());
            let labels = Vec::from_iter(
                [result.problem.clone(), result.description.algo.clone()].into_iter().chain(values),
            );
            rows(
                result,
                &|table| labels.iter().try_for_each(|label| table.label(label).map(drop)),
                &mut table,
            )?;
        }
        table.finish()
    }
}
