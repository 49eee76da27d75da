//! From what the user said to what one learner is given.

use std::ops::Range;

use rl_core::{Budget, Plan, Policy, PolicyTable, Schedule};
use rl_tabular::Settings;
use serde::{Deserialize, Serialize};

use super::Job;
use crate::{AnyProblem, Checkpoints, Error, LearnOptions, LearnerEntry, Problem, Result, Values};

/// With a model, a run takes this many steps for each pair by default, within these limits.
const STEPS_PER_PAIR: u64 = 2_000;
const FINITE_STEPS: Range<u64> = 1_000_000..20_000_000;
const SAMPLED_STEPS: u64 = 200_000;
const LIVE_STEPS: u64 = 100_000;
/// Without a model there are no restarts to explore for a run, and it is judged by what it earns.
const SAMPLED_EPSILON: f64 = 0.1;

/// The settings that a learner ran with, defaults included.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ResolvedSettings {
    /// The length of a run, its limits and its checkpoints.
    #[serde(flatten)]
    pub plan: Plan,
    /// The steps or episodes at each checkpoint, unless those are at even intervals.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checkpoints_at: Vec<u64>,
    /// The step size, if it has one.
    pub alpha: Option<Schedule>,
    /// How actions were chosen, in words.
    pub behaviour: String,
    /// What every value started at.
    pub initial: f64,
    /// The table that they started from instead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub initial_table: Option<String>,
    /// The features, if values are not in a table.
    pub features: Option<String>,
    /// The learner's own options.
    #[serde(flatten)]
    pub own: Values,
}

impl ResolvedSettings {
    /// The steps or episodes that have passed at a checkpoint, numbered from 0.
    pub fn checkpoint(&self, index: usize) -> u64 {
        self.checkpoints_at.get(index).copied().unwrap_or_else(|| self.plan.checkpoint(index))
    }
}

impl Job<'_> {
    pub(super) fn resolved_settings(&self) -> ResolvedSettings {
        let behaviour = match &self.settings.behaviour {
            Policy::Fixed(_) => self.options.behaviour.clone().unwrap_or("the problem's own".into()),
            Policy::Greedy => "greedy".into(),
            policy if *policy == Policy::UNIFORM => "uniform".into(),
            Policy::EpsilonGreedy(epsilon) => format!("epsilon {epsilon}"),
            Policy::Softmax(temperature) => format!("softmax at temperature {temperature}"),
        };
        let features = self.representation.features();
        ResolvedSettings {
            plan: self.plan,
            checkpoints_at: self.checkpoints_at.clone(),
            alpha: (self.entry.takes_step_size || features.is_some()).then_some(self.settings.step_size),
            behaviour,
            initial: self.options.initial_value(),
            initial_table: self.options.initial_table().map(String::from),
            features,
            own: self.own.clone(),
        }
    }
}

impl LearnOptions {
    /// When runs are measured.
    pub(super) fn checkpoints(&self) -> Checkpoints {
        let usual = if self.tolerance.is_some() { Checkpoints::CURVE } else { Checkpoints::Even(1) };
        self.checkpoints.clone().unwrap_or(usual)
    }

    /// The plan but for its checkpoints, and the settings but for their step size.
    pub(super) fn resolve(&self, learner: &LearnerEntry, problem: &AnyProblem) -> Result<(Plan, Settings)> {
        let plan = match problem {
            AnyProblem::Finite(problem) => self.finite_plan(learner, problem)?,
            AnyProblem::Sampled(problem) => {
                self.refuse_what_needs_a_model(learner, &problem.info.problem)?;
                let steps = if problem.sampled.environment.is_some() { SAMPLED_STEPS } else { LIVE_STEPS };
                self.plan(steps).with_time_limit(self.time_limit.or(problem.sampled.time_limit).unwrap_or(0))
            }
        };
        let mut settings = self.starting_settings(problem)?;
        settings.behaviour = self.behaviour(learner, problem, &plan)?.unwrap_or(settings.behaviour);
        Ok((plan, settings))
    }

    fn refuse_what_needs_a_model(&self, learner: &LearnerEntry, problem: &str) -> Result<()> {
        let refusal = if self.exploring_starts || self.restart_every.is_some_and(|steps| steps > 0) {
            "it has no restarts or exploring starts"
        } else if self.behaviour.as_ref().is_some_and(|name| name != "uniform") {
            "the only fixed behaviour is uniform"
        } else if learner.predicts {
            "state values have nothing to be measured against; choose a learner that controls"
        } else {
            return Ok(());
        };
        Err(Error::Usage(format!("{problem} has no model, so {refusal}")))
    }

    fn explores_as_told(&self) -> bool {
        self.epsilon.is_some() || self.temperature.is_some() || self.behaviour.is_some()
    }

    /// What the user asked for comes first, then the learner's default, and then the problem's. `None` is the usual one.
    fn behaviour(&self, learner: &LearnerEntry, problem: &AnyProblem, plan: &Plan) -> Result<Option<Policy>> {
        let example = problem.finite().and_then(|problem| problem.example.as_ref());
        let asked = match (&self.behaviour, problem.finite(), example) {
            (Some(name), Some(finite), _) if name != "uniform" => {
                let reached = |policy: &PolicyTable| match plan.jumps() {
                    true => finite.model.reachable(),
                    false => finite.model.reachable_by(|pair| policy.probabilities()[pair] > 0.0),
                };
                Some(Policy::Fixed(finite.policy(name, false, reached)?))
            }
            (Some(_), ..) => Some(Policy::UNIFORM),
            (.., Some(example)) if !self.explores_as_told() => Some(Policy::Fixed(example.behaviour.clone())),
            _ if learner.predicts => None,
            _ => self.temperature.map(Policy::Softmax).or(self.epsilon.map(Policy::EpsilonGreedy)),
        };
        let epsilon = problem
            .entry()
            .and_then(|entry| entry.epsilon)
            .or(problem.finite().is_none().then_some(SAMPLED_EPSILON));
        let own = learner.behaviour.clone().or(self.exploring_starts.then_some(Policy::Greedy));
        Ok(asked.or(own).or(epsilon.map(Policy::epsilon_greedy)))
    }

    /// A run's length.
    fn plan(&self, usual_steps: u64) -> Plan {
        self.episodes.map_or(Plan::steps(self.steps.unwrap_or(usual_steps)), Plan::episodes)
    }

    fn finite_plan(&self, learner: &LearnerEntry, problem: &Problem) -> Result<Plan> {
        let pairs = problem.model.action_sets().pairs() as u64;
        let plan = self.plan((STEPS_PER_PAIR * pairs).clamp(FINITE_STEPS.start, FINITE_STEPS.end));
        let plan = if self.exploring_starts { plan.with_exploring_starts() } else { plan };

        let counts_episodes =
            [self.alpha, self.epsilon, self.temperature].iter().flatten().any(Schedule::counts_episodes);
        let has_own_epsilon = problem.entry.as_ref().is_some_and(|entry| entry.epsilon.is_some());
        let keeps_episodes_whole =
            counts_episodes || matches!(plan.budget, Budget::Episodes(_)) || !learner.restarts;
        let plan = match self.restart_every {
            Some(steps) => plan.with_restarts_every(steps),
            None if has_own_epsilon || self.explores_as_told() || keeps_episodes_whole => plan,
            None => plan.with_restarts(problem.discount),
        };
        let plan = plan.with_time_limit(self.time_limit.unwrap_or(0));
        if counts_episodes && !plan.cuts() && !problem.model.dynamics().has_endings {
            let advice = "set --time-limit, or count by=step";
            return Err(Error::Usage(format!(
                "a schedule counts episodes, and this problem has no endings; {advice}"
            )));
        }
        Ok(plan)
    }
}
