//! From runs to results: one for each learner and setting, and how they compare.

mod bottleneck;
mod compare;
mod gather;

mod picture;
mod tables;

use std::collections::BTreeMap;
use std::ops::Range;

pub use bottleneck::{Bottleneck, Cause};
pub use compare::{Best, Difference, Findings};
pub(crate) use gather::Gatherer;
pub use picture::Picture;
use rl_eval::{FinalReadings, Interval, Measure, RobustSummary, Summary};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::job::Job;
use crate::{AnyProblem, Description, Mean, Objective, Optimum, ProblemInfo, Result, Values, value_text};

/// How many runs' tables are averaged for the picture of a gridworld.
const PICTURED: u64 = 16;
/// The measures that every version has had.
pub(crate) const FIRST_MEASURES: &[Measure] = Measure::ALL.split_at(13).0;
/// The options that change the question, and not just the way to answer it. Settings are compared only within those.
pub(crate) const QUESTION: [&str; 8] =
    ["gamma", "start", "minimize", "steps", "episodes", "time-limit", "checkpoints", "score"];

/// One learner with one setting on one problem, before any run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cell {
    /// The problem.
    #[serde(rename = "facts")]
    pub info: ProblemInfo,
    /// What its results are measured against.
    pub optimum: Optimum,
    pub(crate) axes: Values,
    /// In an experiment, all its options, and a hash of its problem's content.
    pub(crate) options: Values,
    pub(crate) content: String,
    pub(crate) seeds: Range<u64>,
    /// The measures that it shows.
    pub measures: Vec<Measure>,
    /// What its runs are judged by.
    pub scoring: Scoring,
    pub(crate) description: Description,
    /// Its grid, if it has one to draw.
    pub picture: Option<Picture>,
}

/// What runs are judged by.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Scoring {
    /// The measure.
    pub score: Measure,
    /// The value that a run is to reach, if any.
    pub tolerance: Option<f64>,
    /// Whether returns are costs.
    #[serde(rename = "minimize")]
    pub objective: Objective,
}

impl Cell {
    pub(crate) fn new(Job { problem: solved, options, .. }: &Job, description: Description) -> Result<Self> {
        let measures = options.measures_shown();
        let drawn = [Measure::QError, Measure::Regret, Measure::WeightedQError];
        let finite =
            solved.problem.finite().filter(|_| drawn.iter().any(|measure| measures.contains(measure)));
        Ok(Self {
            info: solved.problem.info().clone(),
            optimum: solved.optimum(options)?,
            axes: Values::new(),
            options: Values::new(),
            content: String::new(),
            seeds: options.seed_range()?,
            scoring: options.scoring(solved.problem),
            description,
            picture: finite
                .zip(solved.solution.as_ref())
                .and_then(|(problem, best)| Picture::of(problem, &best.q)),
            measures,
        })
    }

    /// Whether its measures were named, and are not simply all that there were when it was made.
    pub fn has_named_measures(&self) -> bool {
        !self.measures.starts_with(FIRST_MEASURES)
    }

    /// Runs with seeds below this keep their tables.
    pub(crate) fn pictured_below(problem: &AnyProblem, first_seed: u64) -> u64 {
        let grid = problem.finite().and_then(|problem| problem.small_grid());
        grid.map_or(0, |_| first_seed.saturating_add(PICTURED))
    }
}

/// One learner with one setting, over all its seeds.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LearnerResult {
    /// The problem, as it was named.
    pub problem: String,
    /// Its values on the other axes of an experiment.
    pub axes: Values,
    /// The learner.
    #[serde(flatten)]
    pub description: Description,
    /// The measures at the end.
    #[serde(flatten)]
    pub end: Summary,
    /// The median and interquartile mean of each, by name.
    pub middle: BTreeMap<Measure, RobustSummary>,
    /// When runs came within the tolerance, if one was given.
    pub to_tolerance: Option<Reach>,
    /// What holds it back, if anything does and there is an exact answer.
    pub bottleneck: Option<Bottleneck>,
    /// The measures at each checkpoint.
    #[serde(skip)]
    pub curve: Vec<Summary>,
    /// What its runs learned, if that was asked for.
    #[serde(skip)]
    pub mean: Mean,
    /// Each run at its end.
    #[serde(skip)]
    pub runs: FinalReadings,
    /// With a tolerance, the steps that each run took to come within it for good, or +∞.
    #[serde(skip)]
    pub(crate) steps_to_tolerance: Vec<f64>,
    /// What was asked for.
    #[serde(skip)]
    pub cell: Box<Cell>,
    /// The mean table of its first runs, in rewards, if the problem has a picture.
    #[serde(skip)]
    pub pictured: Option<Vec<f64>>,
}

/// When runs' scores came within a tolerance, and stayed there at every later checkpoint.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Reach {
    /// How many runs did.
    pub reached: usize,
    /// The steps that those took.
    pub steps: Option<Interval>,
    /// The median over all runs, if most did.
    pub median_steps: Option<f64>,
}

impl LearnerResult {
    fn words(&self, is_question: bool) -> impl Iterator<Item = String> {
        let axes =
            self.axes.iter().filter(move |(option, _)| QUESTION.contains(&option.as_str()) == is_question);
        axes.map(|(option, value)| format!("{option} {}", value_text(value)))
    }

    /// The problem, and the axes that change what is asked, in words.
    pub fn question(&self) -> String {
        Vec::from_iter([self.problem.clone()].into_iter().chain(self.words(true))).join(", ")
    }

    /// The learner and its other axes, in words.
    pub fn setting(&self) -> String {
        Vec::from_iter([self.description.algo.clone()].into_iter().chain(self.words(false))).join(", ")
    }

    /// The same, as a name within a sentence.
    pub fn name(&self) -> String {
        match Vec::from_iter(self.words(false)).join(", ") {
            axes if axes.is_empty() => self.description.algo.clone(),
            axes => format!("{} ({axes})", self.description.algo),
        }
    }

    /// The axes that only tune the learner.
    pub fn tunings(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.axes.iter().filter(|(option, _)| !QUESTION.contains(&option.as_str()))
    }
}
