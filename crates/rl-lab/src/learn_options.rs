//! What can be said about a sweep.

use std::ops::Range;

use clap::Args;
use rl_core::Schedule;
use rl_eval::Measure;
use serde::Deserialize;

use crate::options::choice::{at_most_one, count, require_positive};
use crate::{
    AnyProblem, Checkpoints, Error, LearnerEntry, Options, ProblemEntry, Registry, Result, Scoring, Values,
};

const USUAL_SEEDS: u64 = 100;
const MOST_SEEDS: u64 = 100_000_000;
/// The least that is kept of each run.
const BYTES_PER_SEED: f64 = 50.0;

/// How to learn. A schedule is a number, or text such as `linear:from=1,to=0.1,over=10000`.
#[derive(Args, Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct LearnOptions {
    /// The learners, separated by commas [default: q-learning,auto, or those that a textbook problem is about]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub algo: Vec<String>,

    /// The number of runs of each learner [default: 100]
    #[arg(long, value_name = "N", value_parser = count)]
    pub seeds: Option<u64>,

    /// The seed of the first run; the others follow it
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,

    /// Steps in each run [default: 2,000 for each pair, from 1e6 to 2e7]
    #[arg(long, value_name = "N", value_parser = count)]
    pub steps: Option<u64>,

    /// Episodes in each run
    #[arg(long, value_name = "N", value_parser = count)]
    pub episodes: Option<u64>,

    /// The step size: a number or a schedule [default: it falls with each pair's visits, at a pace that follows the problem's horizon]
    #[arg(long, value_name = "SCHEDULE", allow_negative_numbers = true)]
    pub alpha: Option<Schedule>,

    /// Act ε-greedily: a number or a schedule [default: 0.5, or 0.1 on a textbook problem]
    #[arg(long, value_name = "SCHEDULE", allow_negative_numbers = true)]
    pub epsilon: Option<Schedule>,

    /// Act by softmax at this temperature: a number or a schedule
    #[arg(long, value_name = "SCHEDULE", allow_negative_numbers = true)]
    pub temperature: Option<Schedule>,

    /// Act by a fixed policy
    #[arg(long, value_name = "uniform|TABLE")]
    pub behaviour: Option<String>,

    /// What every Q value starts at, or a table of them [default: 0]
    #[arg(long, value_name = "VALUE|TABLE", allow_negative_numbers = true)]
    pub initial: Option<String>,

    /// Cut each episode after this many steps. A cut is not an ending: learners still bootstrap
    #[arg(long, value_name = "STEPS", value_parser = count)]
    pub time_limit: Option<u64>,

    /// Restart from a random reachable state this often; 0 for never [default: 1/(1 − γ), at most 100,
    /// but never with --episodes, --epsilon, --temperature, --behaviour, a schedule by episode, a textbook problem or q-ucb]
    #[arg(long, value_name = "STEPS", value_parser = count)]
    pub restart_every: Option<u64>,

    /// When each run is measured: so many times at even intervals, a list such as 10,100,1e4, or by logarithm, as log
    /// or log:count=40,from=100 [default: 1, at its end; 10 for curves, a report or a tolerance]
    #[arg(long, value_name = "K|LIST|log")]
    pub checkpoints: Option<Checkpoints>,

    /// Take only these measures, such as episode_return,regret [default: all]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub measures: Vec<Measure>,

    /// The measure that learners and settings are compared by [default: the first of --measures; regret; greedy_return on a continuous problem]
    #[arg(long, value_name = "MEASURE")]
    pub score: Option<Measure>,

    /// Find the steps after which each run's score stays at least this good
    #[arg(long, value_name = "VALUE", allow_negative_numbers = true)]
    pub tolerance: Option<f64>,

    /// Begin every episode at a random reachable state, with a random action. Acting is then greedy by default
    #[arg(long)]
    pub exploring_starts: bool,

    /// Learn a linear function of features, such as tiles:tilings=8,tiles=8, or of a matrix in a file. `list` shows them all
    #[arg(long, value_name = "KIND|FILE")]
    pub features: Option<String>,

    /// On a continuous problem, the greedy episodes that are played at each checkpoint [default: 10]
    #[arg(long, value_name = "N", value_parser = count)]
    pub rollouts: Option<u64>,

    /// The options that only some learners read, such as `lambda`.
    #[arg(skip)]
    #[serde(skip)]
    pub own: Values,

    /// Whether [`learn`](crate::learn) keeps each run's last table, in [`Mean::run_tables`](crate::Mean::run_tables).
    #[arg(skip)]
    #[serde(skip)]
    pub keeps_run_tables: bool,

    /// Whether a live environment is its own trial, and so is to be spared steps that are not asked for.
    #[arg(skip)]
    #[serde(skip)]
    pub has_no_copy: bool,

    /// The learners that can be named.
    #[arg(skip)]
    #[serde(skip)]
    pub registry: Registry,
}

impl LearnOptions {
    /// Takes its options, and those of a registry's learners, by name.
    pub fn take(registry: &Registry, options: &mut Options) -> Result<Self> {
        let shared: Self = options.take()?;
        let names = registry.learner_options().into_iter().map(|option| option.name);
        let own = names.filter_map(|name| options.take_one(&name).map(|value| (name, value))).collect();
        Ok(Self { own, registry: registry.clone(), ..shared })
    }

    /// Refuses values that no problem could take, and options that do not go together.
    pub(crate) fn check(&self) -> Result<()> {
        require_positive(&[
            ("seeds", self.seeds),
            ("steps", self.steps),
            ("episodes", self.episodes),
            ("time-limit", self.time_limit),
        ])?;
        at_most_one(&[("steps", self.steps.is_some()), ("episodes", self.episodes.is_some())])?;
        at_most_one(&[
            ("epsilon", self.epsilon.is_some()),
            ("temperature", self.temperature.is_some()),
            ("behaviour", self.behaviour.is_some()),
        ])?;
        self.checkpoints.iter().try_for_each(Checkpoints::check)?;
        if let Some(tolerance) = self.tolerance.filter(|tolerance| !tolerance.is_finite()) {
            return Err(Error::bad_option("tolerance", tolerance, "write a finite number"));
        } else if let Some(score) = self.score.filter(|score| !score.ranks()) {
            return Err(Error::bad_option("score", score, "neither more nor less of it is better"));
        }
        self.own.iter().try_for_each(|(option, value)| {
            let alone = Values::from_iter([(option.clone(), value.clone())]);
            // Learners may give one name different types, and each checks its own when it is built.
            let checks = self.registry.readers(option).map(|learner| (learner.check)(&alone));
            checks.reduce(|first, other| other.or(first)).unwrap_or_else(|| {
                let known = self.registry.learner_options().into_iter().map(|option| option.name).collect();
                Err(Error::NoSuchOption { name: option.clone(), known })
            })
        })
    }

    /// The measures that results show.
    pub(crate) fn measures_shown(&self) -> Vec<Measure> {
        let needs_a_score = self.score.is_none() && !self.measures.iter().any(|measure| measure.ranks());
        let is_shown = |measure: &Measure| {
            self.measures.is_empty()
                || self.measures.contains(measure)
                || self.score == Some(*measure)
                || needs_a_score && *measure == Measure::Regret
        };
        Measure::ALL.iter().copied().filter(is_shown).collect()
    }

    /// Those, and what their intervals need.
    pub(crate) fn measures_taken(&self) -> Vec<Measure> {
        let mut measures = self.measures_shown();
        if measures.contains(&Measure::GreedyReturn) || measures.contains(&Measure::ApproximateGap) {
            measures.push(Measure::GreedyMargin);
        }
        measures.sort_unstable();
        measures.dedup();
        measures
    }

    pub(crate) fn scoring(&self, problem: &AnyProblem) -> Scoring {
        let predicts = |name: &String| self.registry.learner(name).is_ok_and(|learner| learner.predicts);
        let usual = match problem.finite() {
            None if self.rollouts == Some(0) => Measure::EpisodeReturn,
            None => Measure::GreedyReturn,
            Some(_) if !self.algo.is_empty() && self.algo.iter().all(predicts) => {
                Measure::WeightedTargetError
            }
            Some(_) => Measure::Regret,
        };
        let score =
            self.score.or(self.measures.iter().copied().find(|measure| measure.ranks())).unwrap_or(usual);
        Scoring { score, tolerance: self.tolerance, objective: problem.info().objective }
    }

    /// The learners to run, in order.
    pub fn learners(&self, problem: &AnyProblem) -> Result<Vec<&LearnerEntry>> {
        if !self.algo.is_empty() {
            return self.algo.iter().map(|name| self.registry.learner(name)).collect();
        }
        let usual = problem.entry().map_or_else(ProblemEntry::usual_algos, |entry| entry.algos.clone());
        let mut learners =
            usual.iter().map(|name| self.registry.learner(name)).collect::<Result<Vec<_>>>()?;
        if self.features.is_some() && learners.iter().any(|learner| learner.takes_features()) {
            // With features `auto` is on-policy, and so no match for `q-learning` as a way to q*.
            learners.retain(|learner| learner.takes_features() && learner.takes_step_size);
        }
        Ok(learners)
    }

    /// Whether what is learned on a problem is a table, and not a function of a state's numbers.
    pub fn learns_a_table(&self, problem: &AnyProblem) -> bool {
        let is_one_hot = self.features.as_deref().is_none_or(|name| name == crate::features::ONE_HOT);
        problem.finite().is_some() || problem.info().states.is_some() && is_one_hot
    }

    pub(crate) fn seed_range(&self) -> Result<Range<u64>> {
        let count = self.seeds.unwrap_or(USUAL_SEEDS);
        let Some(end) = self.seed.checked_add(count).filter(|_| count <= MOST_SEEDS) else {
            return Err(Error::Usage(format!(
                "--seeds is at most {MOST_SEEDS}, and the last seed must be below 2^64"
            )));
        };
        rl_io::require_memory(
            BYTES_PER_SEED * count as f64,
            format_args!("keeping the results of {count} seeds"),
        )?;
        Ok(self.seed..end)
    }

    /// What the user should know about these options. A target that nothing would learn is an error.
    pub(crate) fn notes(&self, learners: &[&LearnerEntry]) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        for (option, _) in self.own.iter().filter(|&(_, value)| value != false) {
            if !learners.iter().any(|learner| learner.options.contains_key(option)) {
                let readers =
                    Vec::from_iter(self.registry.readers(option).map(|learner| learner.name.as_str()));
                let note =
                    format!("--{option} does nothing for these learners; it is for {}", readers.join(", "));
                if option == "target" {
                    return Err(Error::Usage(note));
                }
                notes.push(note);
            }
        }
        if self.epsilon.is_some() || self.temperature.is_some() {
            notes.extend(learners.iter().filter(|learner| learner.predicts).map(
                |LearnerEntry { name, .. }| {
                    format!(
                        "--epsilon and --temperature do nothing for {name}, which has no Q values to act on"
                    )
                },
            ));
        }
        let (tuned, untuned): (Vec<&LearnerEntry>, Vec<_>) =
            learners.iter().partition(|learner| learner.takes_step_size);
        if self.alpha.is_some() {
            notes.extend(untuned.iter().map(|learner| format!("--alpha does nothing for {}", learner.name)));
        }
        if let Some(fault) =
            self.alpha.as_ref().and_then(Schedule::robbins_monro_fault).filter(|_| !tuned.is_empty())
        {
            notes.push(format!("The step size breaks the Robbins–Monro conditions: {fault}"));
        }
        Ok(notes)
    }

    /// Whatever its options name that may be a file.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let shared = [&self.behaviour, &self.features].into_iter().flatten().map(String::as_str);
        shared.chain(self.initial_table()).chain(self.own.values().filter_map(|value| value.as_str()))
    }
}
