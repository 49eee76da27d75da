//! Sweeps on a finite problem, measured against the exact answer.

use rl_core::{
    Block, Budget, Counted, Divergence, Environment, Learner, Observer, Plan, PolicyTable, QTable, Simulator,
    Snapshot, Stream, Target,
};

use super::meter::Evaluator;
use super::target::solve_target;
use super::{Measures, NoTarget, Reading, SeedSweep, SweepResult, blocks};
use crate::grade::endless_state;
use crate::{Error, Grader, Result, Solution};

/// The first seeds always have `plug_in_error`: one for each step that a run takes per transition, within these limits.
const FIRST_SEEDS: (u64, u64) = (2, 32);
/// For each transition of a model, so many steps of learning take about fifty times as long as resampling and solving it.
const STEPS_FOR_A_SOLVE: u64 = 2_000;

/// Runs a learner once for each seed, and measures it against the exact answer.
///
/// ```
/// use rl_core::{Discount, Plan};
/// use rl_eval::{Sweep, solve};
/// use rl_tabular::{QLearning, Settings};
///
/// let gamma = Discount::new(0.9)?;
/// let best = solve(&rl_envs::cliff().model()?, gamma)?;
/// let learner = QLearning::new(best.model.action_sets(), Settings::new(gamma))?;
/// let result = Sweep::new(&best, Plan::steps(200_000).with_restarts(gamma)).seeds(0..32).run(&learner)?;
/// assert_eq!(result.end().measures.regret.map(|regret| regret.high), Some(0.0));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub type Sweep<'a> = SeedSweep<'a, Exact<'a>>;

/// What a [`Sweep`] is judged by.
#[derive(Clone, Copy)]
pub struct Exact<'a> {
    solution: &'a Solution,
    plug_in_every_run: bool,
}

type RunBlock<'a> = dyn Fn(&Block, &Simulator, &mut dyn Observer) -> rl_core::Result<()> + Sync + 'a;

impl<'a> Sweep<'a> {
    /// A sweep of seeds 0 to 99 on a solved problem.
    pub fn new(solution: &'a Solution, plan: Plan) -> Self {
        Self::judged_by(Exact { solution, plug_in_every_run: false }, plan)
    }

    /// Sets whether to average the final tables.
    pub fn mean_q(self, keeps_mean: bool) -> Self {
        self.keep_below(if keeps_mean { u64::MAX } else { 0 })
    }

    /// Sets whether every run has `plug_in_error`, at every checkpoint. It takes a solve, and runs differ little in their
    /// visits. So by default only the first few seeds have it, and as many others as cost little, and only at their end.
    pub fn plug_in_every_run(mut self, every_run: bool) -> Self {
        self.judged_by.plug_in_every_run = every_run;
        self
    }

    /// Runs the learner on the model.
    pub fn run(&self, learner: &impl Learner) -> Result<SweepResult> {
        self.run_with(learner, &|block, simulator, observer| learner.run_block(block, simulator, observer))
    }

    /// Runs the learner on your own environment, which has the model's states and actions.
    pub fn run_in<E>(&self, environment: &E, learner: &impl Learner) -> Result<SweepResult>
    where
        E: Environment<State = usize> + Clone + Sync,
    {
        self.run_with(learner, &|block, _, observer| {
            block.run_each(&Counted::new(learner.clone()), environment, observer)
        })
    }

    fn run_with(&self, learner: &impl Learner, run: &RunBlock) -> Result<SweepResult> {
        let exact = self.judged_by.solution.discount;
        if learner.discount() != exact {
            return Err(Error::OtherDiscount { learner: learner.discount().get(), exact: exact.get() });
        }
        self.run_blocks(learner.target(), learner.predicts(), &learner.q(), run)
    }

    fn run_blocks(
        &self,
        claim: Target,
        predicts: bool,
        first_q: &QTable,
        run: &RunBlock,
    ) -> Result<SweepResult> {
        let Self { judged_by: Exact { solution, plug_in_every_run }, plan, wanted, .. } = *self;
        let model = &solution.model;
        if first_q.action_sets() != model.action_sets() {
            return Err(rl_core::Error::Mismatch("the learner").into());
        }
        let counts_episodes = matches!(plan.budget, Budget::Episodes(_));
        if counts_episodes
            && !plan.cuts()
            && let Some(state) = endless_state(model)
        {
            return Err(rl_core::Error::NeverEnds(model.state_labels().short(state)).into());
        }
        let simulator = model.simulator()?;
        let grader = Grader::new(solution);

        let against_target =
            [wanted.target_error, wanted.weighted_target_error, wanted.rms_error, wanted.mean_rms_error];
        let target = match against_target.contains(&true) {
            true => solve_target(&claim, predicts, solution, &plan),
            false => Err(NoTarget::NotAsked),
        };
        if let Err(NoTarget::Unsolved(error @ Error::Input(_))) = target {
            return Err(error);
        }
        let rewards = [&model.dynamics().mean_rewards[..], &model.dynamics().outcome_rewards];
        let tables = [first_q, &solution.q].into_iter().chain(&target).map(QTable::values);
        let divergence = Divergence::beyond(tables.chain(rewards).flatten().copied());

        let run_block = |seeds| {
            let block = self.block(seeds);
            let target = target.as_ref().ok();
            let evaluator = AgainstExact {
                grader: &grader,
                target,
                predicts,
                divergence,
                wanted,
                plug_in_every_run,
                q: None,
                last_policy: None,
            };
            self.measure(&block, evaluator, |observer| run(&block, &simulator, observer))
        };
        // Runs of a few episodes end at different times, so lanes need a queue of seeds to stay busy.
        let has_short_runs = counts_episodes && self.keeps_below < u64::MAX;
        let mut result = self.collect(|take| {
            blocks::run_in_parallel(self.seeds.clone(), plan.checkpoints, has_short_runs, &run_block, take)
        })?;
        let mean_q = result.mean_parameters.take().map(|mean| QTable::from_values(model.action_sets(), mean));
        Ok(SweepResult { mean_q: mean_q.transpose()?, claim, predicts, target, ..result })
    }
}

struct AgainstExact<'a> {
    grader: &'a Grader<'a>,
    target: Option<&'a QTable>,
    /// Whether tables hold state values, which say nothing of q* or of a greedy policy.
    predicts: bool,
    divergence: Divergence,
    wanted: Measures<bool>,
    plug_in_every_run: bool,
    /// Room for a run's table.
    q: Option<QTable>,
    /// The last policy evaluated, and its value. Late in learning, runs often share one.
    last_policy: Option<(PolicyTable, Option<f64>)>,
}

impl Evaluator<usize> for AgainstExact<'_> {
    // To look would take a whole table of Q, which is dear for a function of features.
    const STOPS_DIVERGED: bool = false;

    fn divergence(&self, _: &Snapshot) -> Divergence {
        self.divergence
    }

    fn measure(
        &mut self,
        snapshot: &Snapshot,
        values: &[f64],
        is_last: bool,
        reading: &mut Reading,
    ) -> Result<()> {
        let Self { grader, wanted, .. } = *self;
        let Solution { model, q: optimal, .. } = grader.solution();
        let visits = snapshot.learned.visits();
        let q = self.q.get_or_insert_with(|| optimal.clone());
        q.values_mut().copy_from_slice(values);

        let measures = &mut reading.measures;
        if let Some(target) = self.target {
            let own = grader.distance(q, target, visits)?;
            measures.target_error = Some(own.max);
            measures.weighted_target_error = own.weighted;
            measures.rms_error = Some(if self.predicts { own.rms_over_states } else { own.rms });
        }
        let start_estimate =
            || model.start().iter().map(|&(state, share)| share * q.state_value(state)).sum();
        measures.start_estimate = wanted.start_estimate.then(start_estimate);
        measures.coverage = wanted.coverage.then(|| grader.coverage(visits)).transpose()?;
        if !self.predicts && (wanted.q_error || wanted.weighted_q_error) {
            let distance = grader.distance(q, optimal, visits)?;
            measures.q_error = Some(distance.max);
            measures.weighted_q_error = distance.weighted;
        }
        let transitions = model.transitions() as u64;
        let period = (STEPS_FOR_A_SOLVE * transitions).div_ceil(reading.steps.max(1));
        let is_first = snapshot.seed < (reading.steps / transitions).clamp(FIRST_SEEDS.0, FIRST_SEEDS.1);
        let is_sampled = is_last && (is_first || snapshot.seed.is_multiple_of(period));
        if !self.predicts && wanted.plug_in_error && (self.plug_in_every_run || is_sampled) {
            // These draws are apart from the run's own, and from those of its other checkpoints.
            let mut rng = Stream::new(Stream::new(!snapshot.seed).draw() ^ reading.steps);
            measures.plug_in_error = grader.plug_in_error(visits, &mut rng)?;
        }
        if !self.predicts && (wanted.agreement || wanted.regret) {
            let policy = grader.greedy_policy(q)?;
            measures.agreement = Some(grader.agreement(&policy)?);
            if wanted.regret {
                let value = self.policy_value(policy)?;
                measures.regret = value.map(|value| grader.regret(value));
                reading.stuck = value.is_none();
            }
        }
        Ok(())
    }
}

impl AgainstExact<'_> {
    fn policy_value(&mut self, policy: PolicyTable) -> Result<Option<f64>> {
        let value = match &self.last_policy {
            Some((last, value)) if last.probabilities() == policy.probabilities() => *value,
            _ => self.grader.policy_value(&policy)?,
        };
        self.last_policy = Some((policy, value));
        Ok(value)
    }
}
