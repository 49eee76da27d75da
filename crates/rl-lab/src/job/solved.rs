use std::sync::OnceLock;

use rl_core::{Agent, Plan, Stream, Target, Transition};
use rl_eval::{Grader, Measure, Solution};

use super::{LiveEnvironments, Optimum};
use crate::{AnyProblem, LearnOptions, Observed, Result};

/// Without a model, so many random steps show how large a problem's rewards are, and how long its episodes.
const RANDOM_STEPS: u64 = 1_000;
/// A good policy may outlast a random one. To overrate a horizon costs much less than to underrate it.
const OUTLASTING: f64 = 4.0;

/// A problem, with what its learners are measured against.
pub(crate) struct SolvedProblem<'a> {
    pub problem: &'a AnyProblem,
    /// The exact answer, if it has a model.
    pub solution: Option<Solution>,
    approximate_optimum: OnceLock<f64>,
    optimal_horizon: OnceLock<f64>,
    explored: OnceLock<Explorer>,
}

impl<'a> SolvedProblem<'a> {
    pub fn new(problem: &'a AnyProblem) -> Result<Self> {
        let solution =
            problem.finite().map(|problem| rl_eval::solve(&problem.model, problem.discount)).transpose()?;
        Ok(Self {
            problem,
            solution,
            approximate_optimum: OnceLock::new(),
            optimal_horizon: OnceLock::new(),
            explored: OnceLock::new(),
        })
    }

    pub fn optimum(&self, options: &LearnOptions) -> Result<Optimum> {
        let AnyProblem::Sampled(problem) = self.problem else {
            return Ok(Optimum {
                start_value: self
                    .problem
                    .info()
                    .objective
                    .signed(self.solution.as_ref().map(|best| best.start_value)),
                error_bound: self.solution.as_ref().map(|best| best.error_bound),
                largest_value: self.solution.as_ref().map(|best| Grader::new(best).largest_value()),
                approximate_optimum: None,
            });
        };
        // Under a short time limit, greedy episodes cannot be compared with the optimum.
        let is_wanted = options.measures_taken().contains(&Measure::ApproximateGap)
            && options.rollouts != Some(0)
            && options.time_limit.is_none_or(|steps| steps >= 200);
        let Some(find) = problem.sampled.optimum.filter(|_| is_wanted) else { return Ok(Optimum::default()) };
        Ok(Optimum {
            approximate_optimum: Some(kept(&self.approximate_optimum, find)?),
            ..Optimum::default()
        })
    }

    /// How many steps a target's values look ahead, on a finite problem.
    pub fn horizon(&self, target: &Target) -> Result<f64> {
        let usual = self.problem.discount().usual_horizon();
        let find = || Ok(self.solution.as_ref().map_or(usual, |best| Grader::new(best).horizon(target)));
        if target.is_optimal() { kept(&self.optimal_horizon, find) } else { find() }
    }

    /// The same without a model, from how often random steps terminate.
    pub fn sampled_horizon(&self, live: Option<&LiveEnvironments>) -> Result<f64> {
        let discount = self.problem.discount();
        Ok(match self.explored(live)?.endings {
            0 => self.unmeasured_horizon(),
            endings => {
                (OUTLASTING * RANDOM_STEPS as f64 / endings as f64).min((1.0 - discount.get()).recip())
            }
        })
    }

    /// The same where no ending has been seen, so that episodes may well be long.
    pub fn unmeasured_horizon(&self) -> f64 {
        let discount = self.problem.discount();
        discount.usual_horizon().max(discount.horizon())
    }

    /// See [`Setup::largest_reward`](crate::Setup::largest_reward).
    pub fn largest_reward(&self, live: Option<&LiveEnvironments>) -> Result<f64> {
        if let Some(problem) = self.problem.finite() {
            return Ok(problem
                .model
                .dynamics()
                .mean_rewards
                .iter()
                .fold(0.0, |most, reward| reward.abs().max(most)));
        }
        // Rewards too rare to have been met still call for exploring.
        Ok(Some(self.explored(live)?.largest_reward).filter(|&largest| largest > 0.0).unwrap_or(1.0))
    }

    /// What random steps meet, on a problem with no model.
    fn explored(&self, live: Option<&LiveEnvironments>) -> Result<Explorer> {
        let mut explorer = Explorer { actions: self.problem.info().actions, largest_reward: 0.0, endings: 0 };
        let AnyProblem::Sampled(problem) = self.problem else { return Ok(explorer) };
        kept(&self.explored, || {
            let plan = Plan::steps(RANDOM_STEPS).with_time_limit(problem.sampled.time_limit.unwrap_or(0));
            if let Some(live) = live {
                rl_core::train(&mut explorer, &mut live.borrow_mut()[1], plan, u64::MAX)?;
            } else if let Some(environment) = &problem.sampled.environment {
                rl_core::train(&mut explorer, &mut environment.clone(), plan, u64::MAX)?;
            }
            Ok(explorer)
        })
    }
}

/// What a cell holds, or else what `find` gives, which it then holds.
fn kept<T: Copy>(cell: &OnceLock<T>, find: impl FnOnce() -> Result<T>) -> Result<T> {
    // Not within `get_or_init`: while a solve waits for rayon, its thread may take work that comes here again.
    let found = cell.get().copied().map_or_else(find, Ok)?;
    Ok(*cell.get_or_init(|| found))
}

/// Acts at random.
#[derive(Clone, Copy)]
struct Explorer {
    endings: u64,
    actions: usize,
    largest_reward: f64,
}

impl Agent<Observed> for Explorer {
    fn act(&mut self, state: &Observed, rng: &mut Stream) -> usize {
        state.random_action(self.actions, rng)
    }

    fn observe(&mut self, transition: &Transition<Observed>, _: &mut Stream) {
        self.endings += u64::from(transition.is_terminated());
        self.largest_reward = self.largest_reward.max(transition.reward.abs());
    }
}
