//! What one thread of a sweep does: it runs some seeds, and shows each run to an observer at its checkpoints.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use crate::lanes::InstructionSet;
use crate::{Agent, Live, Plan, Result, Run, Stream, Tally};

/// Some seeds of a sweep.
#[derive(Clone, Debug)]
pub struct Block {
    /// How each run goes.
    pub plan: Plan,
    /// One run for each.
    pub seeds: Range<u64>,
    /// The steps of a run between reports of progress.
    pub stretch: u64,
    pub(crate) instructions: InstructionSet,
    /// Where the checkpoints are, unless they are at even intervals.
    listed: Arc<[u64]>,
}

/// What an agent has learned, as a sweep sees it.
pub trait ValueFunction<S = usize> {
    /// Its table or its weights.
    fn parameters(&self) -> Cow<'_, [f64]>;

    /// The policy that takes a best action. Following it neither explores nor learns.
    fn greedy_policy(&self) -> GreedyPolicy<'_, S>;

    /// How often each pair of a finite problem has been taken, if that is counted.
    fn visits(&self) -> &[u64] {
        &[]
    }
}

/// From a state to a best action, with ties broken at random.
pub type GreedyPolicy<'a, S> = Box<dyn FnMut(&S, &mut Stream) -> usize + 'a>;

/// One run, at one moment.
pub struct Snapshot<'a, S = usize> {
    /// The run's seed.
    pub seed: u64,
    /// What it has learned.
    pub learned: &'a dyn ValueFunction<S>,
    /// Its steps, episodes and reward so far.
    pub tally: Tally,
    /// The largest |reward| that it has met. It may be 0 where a model gives the rewards.
    pub largest_reward: f64,
    /// What it runs on: an [instruction set's name](InstructionSet::name), or `plain` for [`Block::run`].
    pub engine: &'static str,
}

/// Watches the runs of a block. An error stops the block.
pub trait Observer<S = usize> {
    /// Called at each checkpoint of a run, in order. Different runs come in any order.
    fn checkpoint(&mut self, snapshot: &Snapshot<S>) -> Result<()>;

    /// Asked after each stretch of a run. If it holds, the run's remaining checkpoints are taken at once.
    fn gives_up(&self, _snapshot: &Snapshot<S>) -> bool {
        false
    }

    /// Called many times a second, with the steps or episodes spent since the last call.
    fn progress(&mut self, _spent: u64) -> Result<()> {
        Ok(())
    }
}

impl<S, F: FnMut(&Snapshot<S>)> Observer<S> for F {
    fn checkpoint(&mut self, snapshot: &Snapshot<S>) -> Result<()> {
        self(snapshot);
        Ok(())
    }
}

impl Block {
    /// A block that may use the processor's widest vectors.
    pub fn new(plan: Plan, seeds: Range<u64>) -> Self {
        Self { plan, seeds, stretch: 1 << 16, instructions: InstructionSet::best(), listed: Arc::default() }
    }

    /// Measures runs after these steps or episodes, as [`Plan::listed`] gives them. None leaves the plan's own.
    pub fn checkpoints_at(mut self, listed: Arc<[u64]>) -> Self {
        if !listed.is_empty() {
            self.plan.checkpoints = listed.len();
        }
        Self { listed, ..self }
    }

    /// The steps or episodes that have passed at a checkpoint, numbered from 0.
    pub fn checkpoint(&self, index: usize) -> u64 {
        self.listed.get(index).copied().unwrap_or_else(|| self.plan.checkpoint(index))
    }

    /// Uses no more than these vector instructions. No result depends on them.
    pub fn instructions(self, instructions: InstructionSet) -> Self {
        Self { instructions, ..self }
    }

    /// Runs the seeds one after another, on clones of an agent and an environment.
    pub fn run_each<E, A>(
        &self,
        agent: &A,
        environment: &E,
        observer: &mut dyn Observer<E::State>,
    ) -> Result<()>
    where
        E: Live + Clone,
        A: Agent<E::State> + ValueFunction<E::State> + Clone,
    {
        self.seeds
            .clone()
            .try_for_each(|seed| self.run(seed, &mut agent.clone(), &mut environment.clone(), observer))
    }

    /// Runs one seed. Lanes give the same bits as this loop.
    pub fn run<E, A>(
        &self,
        seed: u64,
        agent: &mut A,
        environment: &mut E,
        observer: &mut dyn Observer<E::State>,
    ) -> Result<()>
    where
        E: Live + ?Sized,
        A: Agent<E::State> + ValueFunction<E::State>,
    {
        let plan = &self.plan;
        let mut run = Run::seeded(*plan, environment, seed);
        let mut largest_reward = 0.0;
        let mut has_given_up = false;
        for checkpoint in 0..plan.checkpoints {
            let goal = self.checkpoint(checkpoint) as f64;
            while !has_given_up && run.tally().spent(plan) < goal {
                let before = *run.tally();
                for _ in before.steps as u64 % self.stretch..self.stretch {
                    let reward = run.try_step(agent, environment)?.reward.abs();
                    if reward > largest_reward {
                        largest_reward = reward;
                    }
                    if run.tally().spent(plan) >= goal {
                        break;
                    }
                }
                let tally = *run.tally();
                tally.check_episode(plan)?;
                observer.progress((tally.spent(plan) - before.spent(plan)) as u64)?;
                has_given_up = (tally.steps as u64).is_multiple_of(self.stretch)
                    && observer.gives_up(&Snapshot {
                        seed,
                        learned: agent,
                        tally,
                        largest_reward,
                        engine: PLAIN,
                    });
            }
            observer.checkpoint(&Snapshot {
                seed,
                learned: agent,
                tally: *run.tally(),
                largest_reward,
                engine: PLAIN,
            })?;
        }
        observer.progress(plan.budget.amount() - run.tally().spent(plan) as u64)
    }
}

const PLAIN: &str = "plain";
