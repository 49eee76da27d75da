//! The learners and problems that can be named.

mod continuous;
mod erased;
mod learner_entry;
mod learners;
mod problem_entry;
mod problems;

use std::fmt;
use std::sync::{Arc, LazyLock};

pub(crate) use erased::{AnyAgent, FiniteFunction};
pub use erased::{AnyLearner, FeatureRule};
pub use learner_entry::{LearnerEntry, Setup};
pub use problem_entry::ProblemEntry;
use serde_json::Value;

use crate::options::option_name;
use crate::{Error, LearnOptions, Options, ProblemOptions, Result, value_text};

/// The learners and problems that jobs, experiments and the program know by name. By default, the built-in ones.
///
/// ```
/// use rl_lab::{LearnerEntry, Registry};
/// use rl_tabular::MaxminQ;
///
/// let entry = LearnerEntry::rule("maxmin-8", "Maxmin Q with eight tables", MaxminQ { tables: 8 });
/// assert!(Registry::default().with_learner(entry)?.learner("maxmin-8").is_ok());
/// # Ok::<(), rl_lab::Error>(())
/// ```
#[derive(Clone)]
pub struct Registry {
    learners: Arc<Vec<LearnerEntry>>,
    problems: Arc<Vec<ProblemEntry>>,
}

static BUILT_IN: LazyLock<Registry> = LazyLock::new(|| Registry {
    learners: learners::built_in().into(),
    problems: Arc::new(problems::built_in().into_iter().chain(continuous::built_in()).collect()),
});

impl Default for Registry {
    fn default() -> Self {
        BUILT_IN.clone()
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Registry")
    }
}

/// An option that only some learners read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LearnerOption {
    /// What it is called.
    pub name: String,
    /// What it is, with its defaults.
    pub help: String,
    /// Whether it takes no value, and is off unless it is given.
    pub is_flag: bool,
}

impl Registry {
    /// Adds a learner. Its name must be new, and its options must not be among those that every learner has.
    pub fn with_learner(mut self, entry: LearnerEntry) -> Result<Self> {
        let mut shared = Options::default();
        ProblemOptions::take("", &self, &mut shared)?;
        shared.take::<LearnOptions>()?;
        let is_shared =
            |option: &&String| shared.known().contains(option) || RESERVED.contains(&option.as_str());
        if let Some(option) = entry.options.keys().find(is_shared) {
            return Err(Error::NameTaken(option.clone()).within(format!("the options of {}", entry.name)));
        } else if !is_plain(&entry.name) {
            return Err(Error::BadName(entry.name));
        } else if self.learner(&entry.name).is_ok() {
            return Err(Error::NameTaken(entry.name));
        }
        // JSON has no infinity, so such a default comes back as nothing.
        (entry.check)(&entry.options)
            .map_err(|error| error.within(format!("the defaults of {}, which must be finite", entry.name)))?;
        Arc::make_mut(&mut self.learners).push(entry);
        Ok(self)
    }

    /// Adds a problem. Its name must be new.
    pub fn with_problem(mut self, entry: ProblemEntry) -> Result<Self> {
        if !is_plain(&entry.name) {
            return Err(Error::BadName(entry.name));
        } else if self.problem(&entry.name).is_some() {
            return Err(Error::NameTaken(entry.name));
        }
        Arc::make_mut(&mut self.problems).push(entry);
        Ok(self)
    }

    /// Every learner.
    pub fn learners(&self) -> &[LearnerEntry] {
        &self.learners
    }

    /// Every problem.
    pub fn problems(&self) -> &[ProblemEntry] {
        &self.problems
    }

    /// The learner of a name.
    pub fn learner(&self, name: &str) -> Result<&LearnerEntry> {
        let known = || self.learners.iter().map(|learner| learner.name.clone()).collect();
        let found = self.learners.iter().find(|learner| learner.name == name.trim());
        found.ok_or_else(|| Error::NoSuchLearner { name: name.into(), known: known() })
    }

    /// The problem that text such as `garnet:states=50` names.
    pub(crate) fn problem(&self, text: &str) -> Option<&ProblemEntry> {
        let name = text.split(':').next()?;
        self.problems.iter().find(|problem| problem.name == name || problem.alias == Some(name))
    }

    /// The learners that read an option of their own.
    pub(crate) fn readers<'a>(&'a self, option: &'a str) -> impl Iterator<Item = &'a LearnerEntry> + Clone {
        self.learners.iter().filter(move |learner| learner.options.contains_key(option))
    }

    /// The options that only some learners read.
    pub fn learner_options(&self) -> Vec<LearnerOption> {
        let names: indexmap::IndexSet<&String> =
            self.learners.iter().flat_map(|learner| learner.options.keys()).collect();
        let describe = |name: &String| {
            let defaults = self.readers(name).map(|learner| (&learner.name, &learner.options[name]));
            let usual = defaults.clone().next().map_or(&Value::Null, |(_, default)| default);
            let is_flag = defaults.clone().all(|(_, default)| *default == false);
            let mut help =
                self.readers(name).find_map(|learner| learner.help.get(name)).cloned().unwrap_or_default();
            if !is_flag && !usual.is_null() {
                let others = defaults.filter(|&(_, default)| default != usual && !default.is_null());
                let others =
                    others.map(|(learner, default)| format!("; {} for {learner}", default_text(default)));
                help += &format!(" [default: {}{}]", default_text(usual), String::from_iter(others));
            }
            LearnerOption { name: option_name(name), help, is_flag }
        };
        names.into_iter().map(describe).collect()
    }

    /// Whether a learner, and a problem unless it is a model, are qstar's own.
    pub(crate) fn is_built_in(learner: &LearnerEntry, sampled: Option<&ProblemEntry>) -> bool {
        BUILT_IN.learner(&learner.name).is_ok()
            && sampled.is_none_or(|problem| BUILT_IN.problem(&problem.name).is_some())
    }
}

/// Whether a name can stand in a list, before options, and as a key of an experiment file.
fn is_plain(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|letter| letter.is_alphanumeric() || "-_".contains(letter))
}

/// A default as people write it: 0 for 0.0, and nothing if there is none.
fn default_text(value: &Value) -> String {
    match value.as_f64() {
        Some(number) => number.to_string(),
        None if value.is_null() => String::new(),
        None => value_text(value),
    }
}

/// Keys of an experiment file, of a result's settings and of the program.
const RESERVED: [&str; 14] = [
    "problem",
    "title",
    "budget",
    "out",
    "policy-out",
    "curves",
    "runs",
    "run-tables",
    "figures",
    "report",
    "json",
    "threads",
    "progress",
    "help",
];
