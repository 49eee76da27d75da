use rl_core::Plan;
use rl_eval::{Aggregator, Interval, Measure, Reading, RobustSummary, RunRecord};

use super::{Bottleneck, Cell, LearnerResult, PICTURED, Reach, Scoring};
use crate::Mean;

/// An [`Aggregator`] of one cell's runs, in the user's signs, that also notes when each came within the tolerance.
pub(crate) struct Gatherer {
    aggregator: Aggregator,
    scoring: Scoring,
    first_seed: u64,
    steps_to_tolerance: Vec<f64>,
    pictured: Option<Vec<f64>>,
    /// Reused, since there may be millions of runs.
    signed: RunRecord,
}

impl Gatherer {
    pub fn new(plan: Plan, scoring: Scoring, first_seed: u64) -> Self {
        Self {
            aggregator: Aggregator::new(plan.checkpoints),
            scoring,
            first_seed,
            steps_to_tolerance: Vec::new(),
            pictured: None,
            signed: RunRecord::default(),
        }
    }

    /// Runs must come in order of seed.
    pub fn add(&mut self, record: &RunRecord) {
        let Scoring { score, tolerance, objective } = self.scoring;
        if record.readings.first().is_some_and(|first| first.seed.wrapping_sub(self.first_seed) == PICTURED) {
            self.pictured = self.aggregator.mean().map(Vec::from);
        }
        self.signed.readings.clone_from(&record.readings);
        self.signed.last_values.clone_from(&record.last_values);
        self.signed
            .readings
            .iter_mut()
            .for_each(|reading| reading.measures = objective.signed(reading.measures));
        self.aggregator.add(&self.signed);
        if let Some(limit) = tolerance {
            let is_within = |reading: &&Reading| {
                reading.measures[score]
                    .is_some_and(|value| objective.direction(score) * (value - limit) >= 0.0)
            };
            let first_for_good = self.signed.readings.iter().rev().take_while(is_within).last();
            self.steps_to_tolerance
                .push(first_for_good.map_or(f64::INFINITY, |reading| reading.steps as f64));
        }
    }

    /// The result, and the mean of the tables or weights that runs kept.
    pub fn finish(self, cell: Cell) -> (LearnerResult, Option<Vec<f64>>) {
        let Self { aggregator, scoring, steps_to_tolerance, pictured, .. } = self;
        let (curve, runs, mean) = aggregator.finish();
        let mut description = cell.description.clone();
        let partial = Vec::from_iter(runs.defined(Measure::Coverage).filter(|&coverage| coverage < 1.0));
        if let Some((least, pairs)) =
            partial.iter().copied().reduce(f64::min).zip(description.reachable_pairs)
        {
            let missed = ((1.0 - least) * pairs as f64).round();
            description.notes.push(format!(
                "never tried some reachable pairs in {} of {} runs: up to {missed} of {pairs}",
                partial.len(),
                runs.seeds().len()
            ));
        }
        let robust = |&measure: &Measure| Some((measure, RobustSummary::of(runs.defined(measure))?));
        let end = curve[curve.len() - 1];
        let middle = cell.measures.iter().filter_map(robust).collect();
        let result = LearnerResult {
            problem: cell.info.problem.clone(),
            axes: cell.axes.clone(),
            description,
            end,
            bottleneck: Bottleneck::of(&cell, &end, &middle),
            middle,
            to_tolerance: scoring.tolerance.map(|_| Reach::of(&steps_to_tolerance)),
            curve,
            mean: Mean::default(),
            pictured: cell.picture.as_ref().and_then(|_| pictured.or_else(|| mean.clone())),
            runs,
            steps_to_tolerance,
            cell: Box::new(cell),
        };
        (result, mean)
    }
}

impl Reach {
    fn of(steps: &[f64]) -> Self {
        // A median needs finite numbers, so this stands for never.
        const NEVER: f64 = 1e30;
        let reached = steps.iter().copied().filter(|steps| steps.is_finite());
        let median =
            RobustSummary::of(steps.iter().map(|steps| steps.min(NEVER))).map(|robust| robust.median.mean);
        Self {
            reached: reached.clone().count(),
            steps: Interval::of(reached),
            median_steps: median.filter(|&steps| steps < NEVER / 10.0),
        }
    }
}
