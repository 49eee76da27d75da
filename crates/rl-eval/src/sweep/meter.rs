use rl_core::{Block, Divergence, Observer, Snapshot, Tally};

use super::{Measures, Reading, RunRecord, SeedSweep};
use crate::{Error, Result};

/// Judges what a run has learned: against the exact answer, or by greedy episodes.
pub(super) trait Evaluator<S> {
    /// Whether a run that has diverged is stopped at once.
    const STOPS_DIVERGED: bool;

    fn divergence(&self, snapshot: &Snapshot<S>) -> Divergence;

    /// Adds its own measures to the reading of a run that has not diverged. `values` are the run's parameters.
    fn measure(
        &mut self,
        snapshot: &Snapshot<S>,
        values: &[f64],
        is_last: bool,
        reading: &mut Reading,
    ) -> Result<()>;
}

/// Measures the runs of one block.
struct Meter<'a, J, E> {
    sweep: &'a SeedSweep<'a, J>,
    evaluator: E,
    first_seed: u64,
    records: Vec<RunRecord>,
    /// Each run's tally at its last checkpoint.
    tallies: Vec<Tally>,
    /// Each run's sum of `rms_error` over its checkpoints.
    rms_sums: Vec<f64>,
    /// An observer can return only the core's errors.
    failure: Option<Error>,
}

impl<J> SeedSweep<'_, J> {
    /// Lets `run` make the runs of a block, and measures them.
    pub(super) fn measure<S>(
        &self,
        block: &Block,
        evaluator: impl Evaluator<S>,
        run: impl FnOnce(&mut dyn Observer<S>) -> rl_core::Result<()>,
    ) -> Result<Vec<RunRecord>> {
        let count = (block.seeds.end - block.seeds.start) as usize;
        let mut meter = Meter {
            sweep: self,
            evaluator,
            first_seed: block.seeds.start,
            records: vec![RunRecord::default(); count],
            tallies: vec![Tally::default(); count],
            rms_sums: vec![0.0; count],
            failure: None,
        };
        let finished = run(&mut meter);
        meter.failure.map_or(finished.map_err(Error::from), Err)?;
        Ok(meter.records)
    }
}

impl<S, J, E: Evaluator<S>> Observer<S> for Meter<'_, J, E> {
    fn checkpoint(&mut self, snapshot: &Snapshot<S>) -> rl_core::Result<()> {
        let &Snapshot { seed, tally, engine, .. } = snapshot;
        let SeedSweep { plan, wanted, keeps_below, .. } = self.sweep;
        let place = (seed - self.first_seed) as usize;
        let record = &mut self.records[place];
        let earlier = std::mem::replace(&mut self.tallies[place], tally);
        let is_last = record.readings.len() + 1 == plan.checkpoints;
        let values = snapshot.learned.parameters();
        let diverged = self.evaluator.divergence(snapshot).is_shown_by(&values);

        let mut reading = Reading { seed, steps: tally.steps as u64, diverged, ..Reading::default() };
        if !diverged {
            // Restarts begin and cut episodes anywhere.
            if !plan.jumps() {
                reading.measures = earnings(tally, earlier);
            }
            if let Err(error) = self.evaluator.measure(snapshot, &values, is_last, &mut reading) {
                self.failure = Some(error);
                return Err(rl_core::Error::Interrupted);
            }
            if let Some(rms_error) = reading.measures.rms_error {
                self.rms_sums[place] += rms_error;
                reading.measures.mean_rms_error =
                    Some(self.rms_sums[place] / (record.readings.len() + 1) as f64);
            }
            reading.measures =
                Measures::from_fn(|measure| reading.measures[measure].filter(|_| wanted[measure]));
            record.last_values = (is_last && seed < *keeps_below).then(|| values.into_owned());
        }
        record.readings.push(reading);
        record.engine = engine;
        Ok(())
    }

    fn gives_up(&self, snapshot: &Snapshot<S>) -> bool {
        E::STOPS_DIVERGED && self.evaluator.divergence(snapshot).is_shown_by(&snapshot.learned.parameters())
    }

    fn progress(&mut self, spent: u64) -> rl_core::Result<()> {
        self.sweep.progress(spent)
    }
}

/// What a run has earned, in all and since an earlier checkpoint.
fn earnings(tally: Tally, earlier: Tally) -> Measures<Option<f64>> {
    let episodes = tally.episodes - earlier.episodes;
    let recent = |total: f64| (episodes > 0.0).then(|| total / episodes);
    Measures {
        episode_return: tally.mean_return(),
        recent_return: recent(tally.finished_return - earlier.finished_return),
        recent_length: recent(tally.finished_steps() - earlier.finished_steps()),
        reward_per_step: tally.reward_per_step(),
        ..Measures::default()
    }
}
