//! A model, and what is asked of it.

use clap::Args;
use rl_core::{Discount, Labels, Model, PolicyTable};
use rl_envs::{Baird, Gridworld};
use rl_io::{Graded, Reader};
use serde::{Deserialize, Serialize};

use crate::{
    Error, Folder, Objective, Options, ProblemEntry, Registry, Result, Sampled, Source, SourceOptions,
};

/// A model, and what is asked of it.
#[derive(Args, Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct ProblemOptions {
    /// Where the model comes from.
    #[command(flatten)]
    #[serde(skip)]
    pub source: SourceOptions,

    /// The discount, from 0 to 1. A file needs one; a built-in problem has its own
    #[arg(long, allow_negative_numbers = true)]
    pub gamma: Option<f64>,

    /// Read rewards as costs, and report costs
    #[arg(long)]
    pub minimize: bool,
}

/// Anything that can be learned.
#[derive(Clone)]
pub enum AnyProblem {
    /// A problem with an exact answer.
    Finite(Box<Problem>),
    /// One that can only be sampled.
    Sampled(Box<SampledProblem>),
}

impl AnyProblem {
    /// What to say about it.
    pub fn info(&self) -> &ProblemInfo {
        match self {
            Self::Finite(problem) => &problem.info,
            Self::Sampled(problem) => &problem.info,
        }
    }

    /// The problem, if it is finite.
    pub fn finite(&self) -> Option<&Problem> {
        match self {
            Self::Finite(problem) => Some(problem),
            Self::Sampled(_) => None,
        }
    }

    /// What its states and its actions are called.
    pub fn labels(&self) -> [Labels; 2] {
        match self {
            Self::Finite(problem) => {
                [problem.model.state_labels().clone(), problem.model.action_labels().clone()]
            }
            Self::Sampled(problem) => [Labels::Numbered, problem.sampled.spaces.actions.iter().collect()],
        }
    }

    pub(crate) fn discount(&self) -> Discount {
        match self {
            Self::Finite(problem) => problem.discount,
            Self::Sampled(problem) => problem.discount,
        }
    }

    /// Where the files that options name are.
    pub(crate) fn folder(&self) -> &Folder {
        match self {
            Self::Finite(problem) => &problem.folder,
            Self::Sampled(problem) => &problem.folder,
        }
    }

    /// Its entry, if it was named and not read.
    pub(crate) fn entry(&self) -> Option<&ProblemEntry> {
        match self {
            Self::Finite(problem) => problem.entry.as_ref(),
            Self::Sampled(problem) => problem.entry.as_ref(),
        }
    }
}

/// A problem with no model, ready to learn or collect from.
#[derive(Clone)]
pub struct SampledProblem {
    pub(crate) info: ProblemInfo,
    pub(crate) sampled: Sampled,
    pub(crate) folder: Folder,
    discount: Discount,
    entry: Option<ProblemEntry>,
}

impl SampledProblem {
    pub(crate) fn new(
        options: &ProblemOptions,
        entry: Option<&ProblemEntry>,
        sampled: Sampled,
    ) -> Result<Self> {
        let name = &options.source.problem;
        if options.minimize || options.source.start.is_some() {
            return Err(Error::Usage(format!(
                "{name} has its own rewards and starts; leave out --minimize and --start"
            )));
        }
        let discount = discount(options.gamma.or(entry.map(|entry| entry.gamma)), "an environment")?;
        let info = ProblemInfo {
            problem: name.clone(),
            states: sampled.spaces.states,
            actions: sampled.spaces.actions.len(),
            transitions: None,
            gamma: discount.get(),
            objective: Objective::default(),
            start: "its own random start".into(),
            implied_ends: Vec::new(),
            unused_columns: Vec::new(),
        };
        Ok(Self { info, sampled, folder: options.source.folder.clone(), discount, entry: entry.cloned() })
    }
}

/// The discount of something that has none unless it is given one.
pub(crate) fn discount(gamma: Option<f64>, subject: &str) -> Result<Discount> {
    let missing = || {
        Error::Usage(format!(
            "{subject} has no discount of its own; give one, such as --gamma 0.99 or --gamma 1"
        ))
    };
    Ok(Discount::new(gamma.ok_or_else(missing)?)?)
}

/// A finite problem, ready to solve or learn.
#[derive(Clone)]
#[non_exhaustive]
pub struct Problem {
    /// The model. Costs have become negative rewards.
    pub model: Model,
    /// γ.
    pub discount: Discount,
    /// Its grid, if it is a gridworld.
    pub grid: Option<Gridworld>,
    /// What to say about it.
    pub info: ProblemInfo,
    pub(crate) entry: Option<ProblemEntry>,
    pub(crate) example: Option<Baird>,
    pub(crate) reader: Reader,
    pub(crate) folder: Folder,
}

/// What every result says of its problem.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ProblemInfo {
    /// The name or file, as it was given.
    pub problem: String,
    /// The number of states, ends included, if they can be counted.
    pub states: Option<usize>,
    /// The number of different actions.
    pub actions: usize,
    /// The number of outcomes.
    pub transitions: Option<usize>,
    /// γ.
    pub gamma: f64,
    /// Whether values are costs.
    #[serde(rename = "minimize")]
    pub objective: Objective,
    /// Where episodes start, in words.
    pub start: String,
    /// The next states of a file that have no rows, and so were taken for ends.
    pub implied_ends: Vec<String>,
    /// The columns of a file that were passed over.
    pub unused_columns: Vec<String>,
}

impl ProblemOptions {
    /// A built-in problem or a file, with every default.
    pub fn named(problem: &str) -> Self {
        Self {
            source: SourceOptions { problem: problem.into(), ..SourceOptions::default() },
            ..Self::default()
        }
    }

    /// Takes its options by name.
    pub fn take(problem: &str, registry: &Registry, options: &mut Options) -> Result<Self> {
        Ok(Self { source: SourceOptions::take(problem, registry, options)?, ..options.take()? })
    }

    /// Builds or reads the problem, which may have no model.
    pub fn subject(&self) -> Result<AnyProblem> {
        let entry = self.source.entry()?;
        match entry.and_then(|entry| entry.build_sampled(&self.source.problem)) {
            Some(sampled) => Ok(AnyProblem::Sampled(Box::new(SampledProblem::new(self, entry, sampled?)?))),
            None => Ok(AnyProblem::Finite(Box::new(self.load()?))),
        }
    }

    /// Builds or reads a finite problem.
    pub fn load(&self) -> Result<Problem> {
        let entry = self.source.entry()?;
        let discount = discount(self.gamma.or(entry.map(|entry| entry.gamma)), "the model")?;
        let objective = Objective::new(self.minimize);
        let Source { model, grid, example, implied_ends, unused_columns, .. } =
            self.source.load(Some(objective))?;
        let model = objective.signed(model);
        let label = |state| model.state_labels().get(state).into_owned();
        let start = match (model.has_own_start(), &*model.start()) {
            (_, &[(state, _)]) => format!("state {}", model.state_labels().short(state)),
            (true, start) => format!("a distribution over {} states", start.len()),
            (false, _) => "any state that is not an end".into(),
        };
        let info = ProblemInfo {
            problem: self.source.problem.clone(),
            states: Some(model.states()),
            actions: model.actions(),
            transitions: Some(model.transitions()),
            gamma: discount.get(),
            objective,
            start,
            implied_ends: implied_ends.into_iter().map(label).collect(),
            unused_columns,
        };
        Ok(Problem {
            model,
            discount,
            grid,
            info,
            entry: entry.cloned(),
            example,
            reader: self.source.reader(),
            folder: self.source.folder.clone(),
        })
    }
}

impl Problem {
    /// Its grid, if it has one that is small enough to draw.
    pub fn small_grid(&self) -> Option<&Gridworld> {
        self.grid.as_ref().filter(|grid| grid.width() <= 50 && grid.cells().len() / grid.width() <= 30)
    }

    /// The policy that an option names: `uniform`, a policy table, or a Q table to be greedy in.
    /// It must cover every state in `needed`.
    pub(crate) fn policy(
        &self,
        name: &str,
        can_fill: bool,
        needed: impl Fn(&PolicyTable) -> Vec<usize>,
    ) -> Result<PolicyTable> {
        if name == "uniform" {
            return Ok(PolicyTable::uniform(self.model.action_sets()));
        }
        let file = self.reader.q_table_or_policy(self.folder.input(name), &self.model)?;
        let policy = match file.table {
            Graded::Policy(policy) => policy,
            Graded::Q(q) => PolicyTable::for_model(&self.model, q.values().into())
                .ok()
                .filter(|_| file.is_wide && q.values().iter().any(|&value| value > 0.0))
                .unwrap_or_else(|| {
                    rl_eval::greedy_policy(&self.model, self.discount, &self.info.objective.signed(q))
                }),
        };
        let uncovered: Vec<usize> =
            needed(&policy).into_iter().filter(|&state| !policy.covers(state)).collect();
        if uncovered.is_empty() {
            return Ok(policy);
        }
        let states = self.model.state_labels().list(uncovered.into_iter());
        Err(Error::IncompletePolicy { policy: name.into(), states, can_fill })
    }
}
