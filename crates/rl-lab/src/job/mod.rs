//! One learner on one problem, checked and ready to run any seeds.

mod defaults;
mod description;
mod initial;
mod representation;
mod solved;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};
use std::sync::{Mutex, OnceLock};

pub use defaults::ResolvedSettings;
pub use description::{Description, Mean, Optimum};
use rl_approx::LeastError;
use rl_core::{Learner, Plan, Policy, QTable, Schedule};
use rl_eval::{ControlSweep, Grader, Measure, Recorder, RunRecord, SeedSweep, Sweep, SweepResult, Watcher};
use rl_tabular::Settings;
pub(crate) use solved::SolvedProblem;

use self::representation::{Built, Representation, StepSize};
use crate::sampled::Masks;
use crate::{AnyProblem, Error, LearnOptions, LearnerEntry, Result, Setup, Values};

/// A probe is long enough to show that two learners or problems differ, and short enough to cost nothing.
const PROBE_STEPS: u64 = 4_000;
/// A live environment plays greedy episodes for this many steps by default, or as many as it learned for.
const LIVE_ROLLOUT_STEPS: u64 = 10_000;

/// A live environment to learn in, and a copy of it to try policies in.
pub(crate) type LiveEnvironments<'a> = RefCell<[Masks<'a>; 2]>;

pub(crate) struct Job<'a> {
    pub problem: &'a SolvedProblem<'a>,
    pub entry: LearnerEntry,
    pub options: LearnOptions,
    pub plan: Plan,
    /// Empty if checkpoints are at even intervals.
    checkpoints_at: Vec<u64>,
    settings: Settings,
    representation: Representation,
    /// The learner's own options with their defaults, and the policies that they name. A learner is built anew from
    /// these for each sweep, so that a large grid does not hold a table for each of its cells.
    own: Values,
    policies: BTreeMap<String, Policy>,
    notes: Vec<String>,
    stands_for: Option<&'static str>,
    least_error: OnceLock<Option<LeastError>>,
}

/// Some seeds to run, and who is told of them.
pub(crate) struct Request<'a> {
    pub seeds: Range<u64>,
    /// Runs with seeds below this keep what they learned.
    pub keeps_below: u64,
    pub watcher: Watcher<'a>,
    pub recorder: Recorder<'a>,
}

impl<'a> Job<'a> {
    pub fn new(
        problem: &'a SolvedProblem,
        entry: &LearnerEntry,
        options: &LearnOptions,
        live: Option<&LiveEnvironments>,
    ) -> Result<Self> {
        let (plan, mut settings) = options.resolve(entry, problem.problem)?;
        let (plan, checkpoints_at) = options.checkpoints().of(plan)?;
        let (representation, usual_step_size) =
            Representation::of(options, entry, problem.problem, settings.initial_value)?;
        let given_step_size = options.alpha.filter(|_| entry.takes_step_size);
        if let Some(step_size) = given_step_size {
            settings = settings.step_size(step_size);
        }
        if let Some(finite) = problem.problem.finite() {
            // Each thread has a table and its counts, and all share the tables that sample transitions.
            let tables = finite.model.action_sets().pairs()
                * rayon::current_num_threads().min(options.seed_range()?.count());
            rl_io::require_memory(
                16.0 * (finite.model.transitions() + tables) as f64,
                "learning this model",
            )?;
        }
        let mut job = Self {
            problem,
            entry: entry.clone(),
            options: options.clone(),
            plan,
            checkpoints_at,
            settings,
            representation,
            own: options.own.clone(),
            policies: BTreeMap::new(),
            notes: Vec::new(),
            stands_for: None,
            least_error: OnceLock::new(),
        };
        let largest_reward = || problem.largest_reward(live);
        let mut setup = job.setup(&largest_reward);
        let (built, mut own) = job.build(&mut setup)?;
        own.retain(|_, value| !value.is_null());
        let Setup { policies, notes, usual_step_size: for_horizon, stands_for, .. } = setup;
        // The default depends on the learner's target, which only the learner can say.
        let horizon = || match &built {
            Built::Finite(learner) => problem.horizon(&learner.target()),
            Built::Sampled(..) if live.is_some() && (options.has_no_copy || options.rollouts == Some(0)) => {
                Ok(problem.unmeasured_horizon())
            }
            Built::Sampled(..) => problem.sampled_horizon(live),
        };
        let step_size = match (given_step_size, usual_step_size) {
            (Some(step_size), _) | (_, StepSize::Fixed(step_size)) => step_size,
            (_, StepSize::Table) if !entry.takes_step_size && job.representation.features().is_none() => {
                job.settings.step_size
            }
            (_, StepSize::Table) => for_horizon(horizon()?),
            (_, StepSize::Linear(squared_norm)) => {
                rl_approx::Settings::usual_step_size(squared_norm, job.representation.sets(), horizon()?)
            }
        };
        job.settings = job.settings.step_size(step_size);
        job.stands_for = stands_for;
        job.own = own;
        job.policies = policies;
        job.notes = notes;
        Ok(job)
    }

    /// Makes some runs. A live problem must be given its environments.
    pub fn run(&self, request: Request, live: Option<&LiveEnvironments>) -> Result<Description> {
        let result =
            self.sweep(self.plan, &self.checkpoints_at, &self.options.measures_taken(), request, live)?;
        Ok(self.describe(&result))
    }

    /// What is known of the learner before any run.
    pub fn description(&self) -> Result<Description> {
        self.run(Request::unwatched(0..0), None)
    }

    /// A hash of one short run, which differs if the code of the learner or of the problem does.
    pub fn fingerprint(&self) -> Result<u64> {
        let mut plan = self.plan.with_checkpoints(1);
        plan.budget = rl_core::Budget::Steps(PROBE_STEPS);
        let hasher = Mutex::new(xxhash_rust::xxh3::Xxh3::new());
        let recorder = |records: &[RunRecord]| {
            let values = records.iter().flat_map(|record| record.last_values.iter().flatten());
            values.for_each(|value| {
                hasher.lock().expect("hashing does not panic").update(&value.to_le_bytes())
            });
            ControlFlow::Continue(())
        };
        self.sweep(
            plan,
            &[],
            &[],
            Request { keeps_below: 1, recorder: &recorder, ..Request::unwatched(0..1) },
            None,
        )?;
        Ok(hasher.into_inner().expect("hashing does not panic").digest())
    }

    /// What the runs have learned, from the mean of their parameters.
    pub fn mean(&self, parameters: Vec<f64>) -> Result<Mean> {
        let mut mean = self.representation.mean(self.problem.problem, parameters)?;
        if let Some((solution, q)) =
            self.problem.solution.as_ref().zip(mean.q.as_ref()).filter(|_| !self.entry.predicts)
        {
            mean.policy = Some(Grader::new(solution).greedy_policy(q)?);
        } else if self.problem.solution.is_none() {
            mean.policy = mean.q.as_ref().map(rl_core::QTable::greedy_policy);
        }
        mean.q = self.problem.problem.info().objective.signed(mean.q);
        Ok(mean)
    }

    /// One run's last table, in the user's signs.
    pub fn table(&self, parameters: Vec<f64>) -> Result<Option<QTable>> {
        let q = self.representation.mean(self.problem.problem, parameters)?.q;
        Ok(self.problem.problem.info().objective.signed(q))
    }

    fn setup<'b>(&self, largest_reward: &'b dyn Fn() -> Result<f64>) -> Setup<'b>
    where
        'a: 'b,
    {
        Setup {
            sets: self.representation.sets().clone(),
            settings: self.settings.clone(),
            plan: self.plan,
            notes: Vec::new(),
            usual_step_size: Box::new(Schedule::for_horizon),
            stands_for: None,
            problem: self.problem.problem.finite(),
            largest_reward,
            policies: self.policies.clone(),
        }
    }

    fn build(&self, setup: &mut Setup) -> Result<(Built, Values)> {
        let built = self.representation.build(&self.entry, &self.own, setup, self.problem.problem);
        // A learner knows states and actions only by number.
        built.map_err(|error| match (error, setup.problem) {
            (
                Error::Core(rl_core::Error::NotCovered { state, action })
                | Error::Approximation(rl_approx::Error::Input(rl_core::Error::NotCovered { state, action })),
                Some(problem),
            ) => Error::NotCovered {
                state: problem.model.state_labels().get(state).into(),
                action: problem.model.action_labels().get(action).into(),
            },
            (error, _) => error,
        })
    }

    fn sweep(
        &self,
        plan: Plan,
        checkpoints_at: &[u64],
        measures: &[Measure],
        request: Request,
        live: Option<&LiveEnvironments>,
    ) -> Result<SweepResult> {
        let (built, _) = self.build(&mut self.setup(&|| self.problem.largest_reward(live)))?;
        let (agent, tiled, sampled) = match (built, self.problem.problem, &self.problem.solution) {
            (Built::Finite(learner), _, Some(solution)) => {
                let sweep = Sweep::new(solution, plan)
                    .plug_in_every_run(self.options.measures.contains(&Measure::PlugInError));
                return Ok(request.of(sweep, checkpoints_at, measures).run(&learner)?);
            }
            (Built::Sampled(agent, tiled), AnyProblem::Sampled(problem), _) => {
                (agent, tiled, &problem.sampled)
            }
            _ => unreachable!("a learner is built for its kind of problem"),
        };
        let mut sweep = request.of(ControlSweep::new(plan), checkpoints_at, measures);
        sweep = sweep.must_end(sampled.must_end && self.options.time_limit.is_none());
        sweep = sweep.optimum(self.problem.optimum(&self.options)?.approximate_optimum);
        sweep = match self.options.rollouts {
            Some(rollouts) => sweep.rollouts(rollouts as usize),
            None if live.is_some() => {
                sweep.rollout_steps(LIVE_ROLLOUT_STEPS.min(crate::progress::steps(&plan)))
            }
            None => sweep,
        };
        match (live, tiled.map(|parts| *parts).zip(sampled.on_lanes.as_ref()), &sampled.environment) {
            (Some(live), ..) => {
                let [environment, trial] = &mut *live.borrow_mut();
                Ok(sweep.run_live(environment, trial, &agent)?)
            }
            (_, Some(((rule, function, settings), on_lanes)), _) => {
                on_lanes(rule, function, settings, &sweep)
            }
            (.., Some(environment)) => Ok(sweep.run_in(environment, &agent)?),
            _ => unreachable!("a live problem is lent its environment"),
        }
    }
}

impl<'a> Request<'a> {
    fn unwatched(seeds: Range<u64>) -> Self {
        Self {
            seeds,
            keeps_below: 0,
            watcher: &|_| ControlFlow::Continue(()),
            recorder: &|_| ControlFlow::Continue(()),
        }
    }

    fn of<J>(
        self,
        sweep: SeedSweep<'a, J>,
        checkpoints_at: &[u64],
        measures: &[Measure],
    ) -> SeedSweep<'a, J> {
        let sweep = if checkpoints_at.is_empty() {
            sweep
        } else {
            sweep.checkpoints_at(checkpoints_at.iter().copied())
        };
        sweep
            .seeds(self.seeds)
            .measures(measures)
            .keep_below(self.keeps_below)
            .watch(self.watcher)
            .record(self.recorder)
    }
}
