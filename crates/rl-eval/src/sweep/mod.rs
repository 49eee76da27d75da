//! A learner, run over many seeds and measured.
//!
//! Every problem goes the same way: `blocks` shares out the seeds, `meter` reads each run at its checkpoints, and
//! `summary` sums the runs. They differ only in the evaluator: `exact` for a model, and `rollouts` without one.

mod blocks;
mod exact;
mod measures;
mod meter;
mod rollouts;
mod shares;
mod summary;
mod target;

use std::ops::{ControlFlow, Range};
use std::sync::Arc;

pub use exact::{Exact, Sweep};
pub use measures::{Measure, MeasureKind, Measures, Reading, RunRecord};
use rl_core::lanes::InstructionSet;
use rl_core::{Block, Plan, QTable, Target};
pub use rollouts::{ControlSweep, Rollouts};
pub use summary::{Aggregator, FinalReadings, Summary};
pub use target::NoTarget;

use crate::Result;

/// Told of each stretch of steps or episodes spent, from any thread. It stops the sweep by breaking.
pub type Watcher<'a> = &'a (dyn Fn(u64) -> ControlFlow<()> + Sync);

/// Is given runs in order of seed, as soon as they and all before them have finished. It stops the sweep by breaking.
pub type Recorder<'a> = &'a (dyn Fn(&[RunRecord]) -> ControlFlow<()> + Sync);

/// Runs a learner once for each seed, on rayon's current pool. It is a [`Sweep`] or a [`ControlSweep`].
///
/// The result is the same, to the bit, on any number of threads and any vector width.
#[derive(Clone)]
pub struct SeedSweep<'a, J> {
    judged_by: J,
    plan: Plan,
    /// Where the checkpoints are, unless they are at even intervals.
    listed: Arc<[u64]>,
    seeds: Range<u64>,
    wanted: Measures<bool>,
    keeps_below: u64,
    instructions: InstructionSet,
    watcher: Option<Watcher<'a>>,
    recorder: Option<Recorder<'a>>,
}

/// What a sweep found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SweepResult {
    /// The summary at each checkpoint.
    pub curve: Vec<Summary>,
    /// Each run at its end.
    pub runs: FinalReadings,
    /// With a model, the mean table of the runs that were kept and did not diverge, if there are any.
    pub mean_q: Option<QTable>,
    /// Without one, their mean parameters.
    pub mean_parameters: Option<Vec<f64>>,
    /// What the learner says it converges to.
    pub claim: Target,
    /// Whether its table holds state values.
    pub predicts: bool,
    /// The learner's exact target, or why it has none.
    pub target: Result<QTable, NoTarget>,
}

impl SweepResult {
    /// The summary at the end.
    pub fn end(&self) -> &Summary {
        self.curve.last().expect("a plan has at least one checkpoint")
    }
}

impl<'a, J> SeedSweep<'a, J> {
    fn judged_by(judged_by: J, plan: Plan) -> Self {
        Self {
            judged_by,
            plan: plan.with_checkpoints(plan.checkpoints),
            listed: Arc::default(),
            seeds: 0..100,
            wanted: Measures::from_fn(|_| true),
            keeps_below: 0,
            instructions: InstructionSet::best(),
            watcher: None,
            recorder: None,
        }
    }

    /// Sets the seeds.
    pub fn seeds(self, seeds: Range<u64>) -> Self {
        Self { seeds, ..self }
    }

    /// Measures each run after these steps or episodes and at its end, in place of the plan's even intervals.
    pub fn checkpoints_at(mut self, counts: impl IntoIterator<Item = u64>) -> Self {
        self.listed = self.plan.listed(counts).into();
        self.plan.checkpoints = self.listed.len();
        self
    }

    /// Takes only some measures, and spends no time on the others.
    pub fn measures(self, wanted: &[Measure]) -> Self {
        Self { wanted: Measures::from_fn(|measure| wanted.contains(&measure)), ..self }
    }

    /// Keeps and averages what the runs with seeds below this have learned.
    pub fn keep_below(self, seed: u64) -> Self {
        Self { keeps_below: seed, ..self }
    }

    /// Uses no more than these vector instructions.
    pub fn instructions(self, instructions: InstructionSet) -> Self {
        Self { instructions, ..self }
    }

    /// Reports progress.
    pub fn watch(self, watcher: Watcher<'a>) -> Self {
        Self { watcher: Some(watcher), ..self }
    }

    /// Hands over each run as it finishes, in place of summing it into the result.
    pub fn record(self, recorder: Recorder<'a>) -> Self {
        Self { recorder: Some(recorder), ..self }
    }

    fn block(&self, seeds: Range<u64>) -> Block {
        Block::new(self.plan, seeds).checkpoints_at(self.listed.clone()).instructions(self.instructions)
    }

    fn progress(&self, spent: u64) -> rl_core::Result<()> {
        let is_stopped = self.watcher.is_some_and(|watcher| watcher(spent).is_break());
        if is_stopped { Err(rl_core::Error::Interrupted) } else { Ok(()) }
    }

    /// Sums the runs that `make` hands over. The result is that of a learner with no model.
    fn collect(
        &self,
        make: impl FnOnce(&mut (dyn FnMut(&[RunRecord]) -> Result<()> + Send)) -> Result<()>,
    ) -> Result<SweepResult> {
        let mut aggregator = Aggregator::new(self.plan.checkpoints);
        let recorder = self.recorder;
        make(&mut |records| {
            match recorder {
                Some(recorder) if recorder(records).is_break() => {
                    return Err(rl_core::Error::Interrupted.into());
                }
                Some(_) => {}
                None => records.iter().for_each(|record| aggregator.add(record)),
            }
            Ok(())
        })?;
        let (curve, runs, mean_parameters) = aggregator.finish();
        let claim = Target::Unknown(NoTarget::NoModel.to_string());
        Ok(SweepResult {
            curve,
            runs,
            mean_q: None,
            mean_parameters,
            claim,
            predicts: false,
            target: Err(NoTarget::NoModel),
        })
    }
}
