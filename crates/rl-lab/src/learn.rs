use std::cell::RefCell;
use std::ops::ControlFlow;
use std::sync::Mutex;
use std::time::Instant;

use rl_core::Live;
use rl_eval::Measure;
use serde::Serialize;

use crate::job::{Job, LiveEnvironments, Request, SolvedProblem};
use crate::problem::SampledProblem;
use crate::progress::{Progress, Watch};
use crate::results::{Cell, Gatherer};
use crate::sampled::Masks;
use crate::{
    AnyProblem, Error, Findings, LearnOptions, Observed, Optimum, ProblemInfo, ProblemOptions, Result,
    Sampled, Spaces,
};

/// What [`learn`] found. Values and returns are costs if the problem minimises.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Learned {
    /// The problem.
    #[serde(flatten)]
    pub info: ProblemInfo,
    /// What results are measured against.
    #[serde(flatten)]
    pub optimum: Optimum,
    /// The first seed.
    pub seed: u64,
    /// What to know about the options given.
    pub notes: Vec<String>,
    /// The time that solving, learning and measuring took.
    pub seconds: f64,
    /// A result for each learner, in the order named, and how they compare.
    #[serde(flatten)]
    pub findings: Findings,
}

/// Runs learners over seeds, and measures them. It is an [`Experiment`](crate::Experiment) with one setting, whose
/// runs are gathered at once and not stored.
///
/// `watch` is told the share of the work that is done, from any thread, and stops it by breaking.
pub fn learn(
    problem: &AnyProblem,
    options: &LearnOptions,
    keeps_mean: bool,
    watch: Watch,
) -> Result<Learned> {
    learn_with(problem, options, keeps_mean, watch, None)
}

/// The same in a live environment, which each seed takes in turn, on this thread. By default it is `q-learning`, for one seed.
///
/// Greedy episodes are played in `trial`, at the end of each run. `problem` gives the name and the discount.
pub fn learn_live(
    [environment, trial]: [&mut dyn Live<State = Observed>; 2],
    spaces: Spaces,
    problem: &ProblemOptions,
    options: &LearnOptions,
    watch: Watch,
) -> Result<Learned> {
    let live = RefCell::new([Masks::of(environment, &spaces), Masks::of(trial, &spaces)]);
    let problem = AnyProblem::Sampled(Box::new(SampledProblem::new(problem, None, Sampled::live(spaces))?));
    // Each learner and seed spends the environment's steps, so by default there is one of each.
    let algo = if options.algo.is_empty() { vec!["q-learning".into()] } else { options.algo.clone() };
    let options = LearnOptions { algo, seeds: options.seeds.or(Some(1)), ..options.clone() };
    let mut learned = learn_with(&problem, &options, true, watch, Some(&live))?;
    let means = learned.findings.results.iter_mut().map(|result| &mut result.mean);
    let tables = means.flat_map(|mean| mean.run_tables.iter_mut().map(|(_, q)| q).chain(&mut mean.q));
    tables.for_each(|q| live.borrow()[0].mark(q));
    Ok(learned)
}

fn learn_with(
    problem: &AnyProblem,
    options: &LearnOptions,
    keeps_mean: bool,
    watch: Watch,
    live: Option<&LiveEnvironments>,
) -> Result<Learned> {
    options.check()?;
    let learners = options.learners(problem)?;
    let seeds = options.seed_range()?;
    let notes = options.notes(&learners)?;
    if options.keeps_run_tables {
        require_room_for_tables(problem, options, learners.len() as f64 * seeds.clone().count() as f64)?;
    }
    let keeps_mean = keeps_mean || options.keeps_run_tables;
    let started = Instant::now();
    let solved = SolvedProblem::new(problem)?;
    let optimum = solved.optimum(options)?;
    let solving = started.elapsed();
    let jobs = learners
        .into_iter()
        .map(|learner| Job::new(&solved, learner, options, live))
        .collect::<Result<Vec<_>>>()?;

    let started = Instant::now();
    let mut results = Vec::new();
    let progress = Progress::new(jobs.iter().map(|job| (&job.plan, &seeds)), watch);
    for job in &jobs {
        let gatherer = Mutex::new(Gatherer::new(job.plan, options.scoring(problem), seeds.start));
        let run_tables = Mutex::new(Vec::new());
        let request = Request {
            seeds: seeds.clone(),
            keeps_below: if keeps_mean { u64::MAX } else { Cell::pictured_below(problem, seeds.start) },
            watcher: &|spent| progress.add(&job.plan, spent),
            recorder: &|records| {
                let mut gatherer = gatherer.lock().expect("gathering does not panic");
                records.iter().for_each(|record| gatherer.add(record));
                if options.keeps_run_tables {
                    let kept = records.iter().filter_map(|record| {
                        Some((record.readings.first()?.seed, record.last_values.clone()?))
                    });
                    run_tables.lock().expect("copying does not panic").extend(kept);
                }
                ControlFlow::Continue(())
            },
        };
        let cell = Cell::new(job, job.run(request, live)?)?;
        let (mut result, mean) = gatherer.into_inner().expect("gathering does not panic").finish(cell);
        if let Some(mean) = mean.filter(|_| keeps_mean) {
            result.mean = job.mean(mean)?;
        }
        for (seed, values) in run_tables.into_inner().expect("copying does not panic") {
            result.mean.run_tables.extend(job.table(values)?.map(|q| (seed, q)));
        }
        results.push(result);
    }

    // Only the runs can show that a problem with no model goes on for ever, and so has no returns.
    let never_ends = results.iter().all(|result| {
        let end = &result.end;
        end.stuck == 0
            && end.measures.greedy_return.is_none()
            && end.measures.greedy_reward_per_step.is_some()
    });
    if never_ends && options.score.is_none() && options.measures.is_empty() {
        results.iter_mut().for_each(|result| result.cell.scoring.score = Measure::GreedyRewardPerStep);
    }
    let findings = Findings::of(results);
    let seconds = (solving + started.elapsed()).as_secs_f64();
    Ok(Learned { info: problem.info().clone(), optimum, seed: seeds.start, notes, seconds, findings })
}

fn require_room_for_tables(problem: &AnyProblem, options: &LearnOptions, runs: f64) -> Result<()> {
    let info = problem.info();
    let pairs = match (problem.finite(), info.states) {
        (Some(problem), _) => problem.model.action_sets().pairs() as f64,
        (_, Some(states)) if options.learns_a_table(problem) => states as f64 * info.actions as f64,
        _ => {
            return Err(Error::Usage(
                "--run-tables needs numbered states, and these runs learn a function".into(),
            ));
        }
    };
    Ok(rl_io::require_memory(8.0 * pairs * runs, "keeping every run's table")?)
}
