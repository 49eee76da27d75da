//! Runs a block of seeds on lanes: schedules seeds onto lanes, and reports each at its checkpoints.

mod group;
mod handover;
mod stepper;

pub(super) use handover::Handover;
use rl_core::lanes::{Kernel, Lanes, dispatch};
use rl_core::{Block, Counted, Observer, Result, Simulator, Snapshot};

use self::group::{Runs, Storage};
use self::stepper::Stepper;
use super::rows::Widths;
use super::{Memory, Rule, Tabular};

/// The most memory that one thread's tables may take, unless there is only one.
const TABLE_BYTES: usize = 512 << 20;
/// Enough to hide the latency of a step. More would only crowd the cache.
const MOST_LANES: usize = 32;
/// With tables larger than this, half as many lanes gain more in the cache than they lose in latency.
const CROWDING_BYTES: usize = 150 << 10;

/// Runs a learner that has seen nothing, and whose memory takes `memory_bytes` in each lane.
pub(super) fn run<R: Rule<M>, M: Memory>(
    learner: &Tabular<R, M>,
    memory_bytes: usize,
    block: &Block,
    simulator: &Simulator,
    observer: &mut dyn Observer,
) -> Result<()> {
    let model = simulator.model();
    let widths = Widths::of(model.action_sets(), |state| model.is_end(state));
    // Each value has a count beside it.
    let bytes = 2 * size_of::<f64>() * learner.rule.tables() * model.action_sets().pairs() + memory_bytes;
    let most_lanes = if bytes > CROWDING_BYTES { MOST_LANES / 2 } else { MOST_LANES };
    let seeds = (block.seeds.end - block.seeds.start) as usize;
    // Every lane pays for the widest row, so a few very wide rows are better read one run at a time.
    let is_even_enough = widths.widest <= 8 + 4 * widths.mean;
    let runs = if is_even_enough { seeds.min(most_lanes).min(TABLE_BYTES / bytes) } else { 1 };
    dispatch(block, runs, Scheduler { learner, block, simulator, widths, runs, observer })
}

struct Scheduler<'a, R, M> {
    learner: &'a Tabular<R, M>,
    block: &'a Block,
    simulator: &'a Simulator,
    widths: Widths,
    /// How many runs may go at once.
    runs: usize,
    observer: &'a mut dyn Observer,
}

/// The run in one lane.
#[derive(Clone, Copy)]
struct Assignment {
    seed: u64,
    checkpoint: usize,
    reported: f64,
}

impl<R: Rule<M>, M: Memory> Kernel for Scheduler<'_, R, M> {
    type Output = Result<()>;

    fn run<L: Lanes>(self) -> Result<()> {
        let Self { learner, block, simulator, widths, runs, observer } = self;
        let Tabular { rule, memory, settings, .. } = learner;
        let plan = &block.plan;
        let sets = simulator.model().action_sets();
        let stepper = Stepper::new(rule, settings, block, simulator, &widths);
        let vectors = if L::COUNT == 1 { 1 } else { runs.div_ceil(L::COUNT) };
        let mut all_runs = vec![Runs::<L>::new(); vectors];
        let mut storages =
            Vec::from_iter((0..vectors).map(|_| Storage::new(rule.tables(), memory, sets.pairs(), &widths)));

        let initial = settings.initial_q(sets);
        let mut learned = Counted::blank(sets);
        let mut seeds = block.seeds.clone();
        let mut assignments = vec![None::<Assignment>; vectors * L::COUNT];
        let place = |index: usize| (index / L::COUNT, index % L::COUNT);

        loop {
            for (index, assignment) in assignments.iter_mut().enumerate() {
                let (vector, lane) = place(index);
                if assignment.is_none()
                    && let Some(seed) = seeds.next()
                {
                    storages[vector].reset_lane(lane, memory, initial.values());
                    all_runs[vector].reset_lane(lane, seed);
                    *assignment = Some(Assignment { seed, checkpoint: 0, reported: 0.0 });
                }
                // A lane with no seed left runs on, unwatched.
                let goal = assignment.map_or(f64::INFINITY, |run| block.checkpoint(run.checkpoint) as f64);
                all_runs[vector].goals.set_lane(lane, goal);
            }
            if assignments.iter().all(Option::is_none) {
                return Ok(());
            }

            stepper.advance(&mut all_runs, &mut storages);

            let mut progress = 0.0;
            for (index, assignment) in assignments.iter_mut().enumerate() {
                let Some(run) = assignment else { continue };
                let (vector, lane) = place(index);
                let tally = all_runs[vector].tally.lane(lane);
                tally.check_episode(plan)?;
                progress += tally.spent(plan) - std::mem::replace(&mut run.reported, tally.spent(plan));
                if tally.spent(plan) >= block.checkpoint(run.checkpoint) as f64 {
                    storages[vector].copy_out(lane, rule, &mut learned);
                    let engine = L::INSTRUCTIONS.name();
                    observer.checkpoint(&Snapshot {
                        seed: run.seed,
                        learned: &learned,
                        tally,
                        largest_reward: 0.0,
                        engine,
                    })?;
                    run.checkpoint += 1;
                    assignment.take_if(|run| run.checkpoint == plan.checkpoints);
                }
            }
            observer.progress(progress as u64)?;
        }
    }
}
