use std::collections::BTreeMap;
use std::sync::Arc;

use rl_core::{ActionSets, Learner, Plan, Policy, Schedule};
use rl_tabular::{Rule, Settings, Tabular};

use super::{AnyLearner, FeatureRule};
use crate::options::{configured, option_name, values_of};
use crate::{Configuration, Error, Problem, Result, Values};

/// A learner in a [`Registry`](super::Registry): its name, its options with their defaults, and how it is built.
#[derive(Clone)]
pub struct LearnerEntry {
    /// What it is called.
    pub name: String,
    /// What it does.
    pub about: String,
    /// The options that it reads beyond those that every learner does, with their defaults.
    pub options: Values,
    pub(super) help: BTreeMap<String, String>,
    pub(crate) on_table: Option<Build<AnyLearner>>,
    pub(crate) on_features: Option<Build<FeatureRule>>,
    pub(crate) check: Check,
    /// Its own default step size on a table, if it has one.
    pub step_size: Option<Schedule>,
    /// Whether it reads `--alpha`.
    pub(crate) takes_step_size: bool,
    pub(crate) behaviour: Option<Policy>,
    pub(crate) restarts: bool,
    /// Whether it learns state values, and so has no Q values to act on.
    pub(crate) predicts: bool,
}

/// Refuses values that its options cannot take.
type Check = Arc<dyn Fn(&Values) -> Result<()> + Send + Sync>;

/// From the values that were given, to a learner and all the values that it has.
pub(crate) type Build<T> = Arc<dyn Fn(&Values, &mut Setup) -> Result<(T, Values)> + Send + Sync>;

/// What a learner is built for.
pub struct Setup<'a> {
    /// The problem's states and actions.
    pub sets: ActionSets,
    /// The options that every learner has.
    pub settings: Settings,
    /// How its runs will go.
    pub plan: Plan,
    /// What to know before trusting its results. Each completes a sentence that begins with its name.
    pub notes: Vec<String>,
    /// Its default step size on a table, given how many steps its target's values look ahead. A learner may replace it.
    pub usual_step_size: Box<dyn Fn(f64) -> Schedule>,
    /// The learner's proper name, if it is chosen for the problem.
    pub(crate) stands_for: Option<&'static str>,
    /// The problem, if it has a model.
    pub problem: Option<&'a Problem>,
    pub(crate) largest_reward: &'a dyn Fn() -> Result<f64>,
    /// Policies by name. Each is read once, so that every run has the same.
    pub policies: BTreeMap<String, Policy>,
}

impl Setup<'_> {
    /// For a learner outside any job. Rewards are taken to be at most 1.
    pub fn new(sets: &ActionSets, settings: Settings) -> Self {
        Self {
            sets: sets.clone(),
            settings,
            plan: Plan::steps(1),
            notes: Vec::new(),
            usual_step_size: Box::new(Schedule::for_horizon),
            stands_for: None,
            problem: None,
            largest_reward: &|| Ok(1.0),
            policies: BTreeMap::new(),
        }
    }

    /// Says that an update takes in about so many rewards before it bootstraps, which shortens the horizon that the
    /// default step size follows.
    pub fn looks_ahead(&mut self, rewards: f64) {
        // Cuts and revisited states leave a return with less than its full length.
        const REALISED: f64 = 0.6;
        let steps = 1.0 + REALISED * (rewards - 1.0);
        self.usual_step_size = Box::new(move |horizon| Schedule::for_horizon(horizon / steps));
    }

    /// The policy that an option names, if it was given: `greedy`, `uniform`, or a table.
    pub fn policy(&mut self, name: &Option<String>) -> Result<Option<Policy>> {
        let Some(name) = name else { return Ok(None) };
        let policy = match (name.as_str(), self.policies.get(name), self.problem) {
            ("greedy", ..) => Policy::Greedy,
            ("uniform", ..) => Policy::UNIFORM,
            (_, Some(policy), _) => policy.clone(),
            (_, _, Some(problem)) => {
                Policy::Fixed(problem.policy(name, false, |_| problem.model.reachable())?)
            }
            _ => {
                return Err(Error::Usage(format!(
                    "without a model a policy is greedy or uniform, and not `{name}`"
                )));
            }
        };
        self.policies.insert(name.clone(), policy.clone());
        Ok(Some(policy))
    }

    /// The largest mean reward of a model, or without one the largest reward of 1,000 random steps.
    pub fn largest_reward(&self) -> Result<f64> {
        (self.largest_reward)()
    }
}

impl LearnerEntry {
    /// A tabular rule, whose fields are its options and hold their defaults.
    pub fn rule(name: &str, about: &str, rule: impl Rule + Configuration) -> Self {
        Self::tabular(name, about, rule, |rule, setup| {
            let values = rule.tables() as f64 * setup.sets.pairs() as f64;
            rl_io::require_memory(
                16.0 * values * (1 + rayon::current_num_threads()) as f64,
                "keeping these tables",
            )?;
            Ok(Tabular::with_rule(rule.clone(), &setup.sets, setup.settings.clone())?)
        })
    }

    /// Any learner on numbered states. `defaults` holds its options. `build` may fill in those that depend on the
    /// problem, and results show them as it leaves them.
    pub fn tabular<C: Configuration, L: Learner + 'static>(
        name: &str,
        about: &str,
        defaults: C,
        build: fn(&mut C, &mut Setup) -> Result<L>,
    ) -> Self {
        let entry = Self::new(name, about, defaults.clone());
        let boxed = move |options: &mut C, setup: &mut Setup| build(options, setup).map(AnyLearner::new);
        Self { on_table: Some(erased(defaults, boxed)), ..entry }
    }

    /// A learner that needs features. On a finite problem they are one-hot by default.
    pub fn on_features<C: Configuration>(
        name: &str,
        about: &str,
        defaults: C,
        build: fn(&mut C, &mut Setup) -> Result<FeatureRule>,
    ) -> Self {
        Self::new(name, about, defaults.clone()).or_features(defaults, build)
    }

    /// Lets a tabular learner take features too. `defaults` holds the options that it then has.
    pub fn or_features<C: Configuration>(
        self,
        defaults: C,
        build: fn(&mut C, &mut Setup) -> Result<FeatureRule>,
    ) -> Self {
        let own = Self::new("", "", defaults.clone());
        let mut options = self.options;
        own.options.into_iter().for_each(|(name, default)| _ = options.entry(name).or_insert(default));
        let check = Arc::new(move |given: &Values| (self.check)(given).and((own.check)(given)));
        Self { on_features: Some(erased(defaults, build)), options, check, ..self }
    }

    /// Says what one of its options is, for the program's help.
    pub fn help(mut self, option: &str, help: &str) -> Self {
        self.help.insert(option_name(option), help.into());
        self
    }

    /// Gives it a default step size of its own, on a table.
    pub fn step_size(self, step_size: Schedule) -> Self {
        Self { step_size: Some(step_size), ..self }
    }

    /// Marks it as a learner that passes over `--alpha`.
    pub fn without_step_size(self) -> Self {
        Self { takes_step_size: false, ..self }
    }

    /// Gives it a default behaviour of its own.
    pub fn behaviour(self, behaviour: Policy) -> Self {
        Self { behaviour: Some(behaviour), ..self }
    }

    /// Gives it no restarts unless they are asked for.
    pub fn without_restarts(self) -> Self {
        Self { restarts: false, ..self }
    }

    /// Marks it as a learner of state values. It acts uniformly by default, and needs a model to be measured.
    pub fn predicting(self) -> Self {
        Self { predicts: true, ..self.behaviour(Policy::UNIFORM) }
    }

    /// The learner on a table, with some of its own options, for a sweep or a test of your own. `None` if it needs features.
    pub fn build(&self, options: &Values, setup: &mut Setup) -> Option<Result<AnyLearner>> {
        self.on_table.as_ref().map(|build| Ok(build(options, setup)?.0))
    }

    /// Whether it can learn a function of features.
    pub fn takes_features(&self) -> bool {
        self.on_features.is_some()
    }

    fn new(name: &str, about: &str, defaults: impl Configuration) -> Self {
        Self {
            name: name.into(),
            about: about.into(),
            options: values_of(&defaults),
            help: BTreeMap::new(),
            on_table: None,
            on_features: None,
            check: Arc::new(move |given| configured(&defaults, given).map(drop)),
            step_size: None,
            takes_step_size: true,
            behaviour: None,
            restarts: true,
            predicts: false,
        }
    }
}

fn erased<C: Configuration, T>(
    defaults: C,
    build: impl Fn(&mut C, &mut Setup) -> Result<T> + Send + Sync + 'static,
) -> Build<T> {
    Arc::new(move |given, setup| {
        let mut options = configured(&defaults, given)?;
        Ok((build(&mut options, setup)?, values_of(&options)))
    })
}
