//! What is said of a job, besides its runs.

use rl_approx::LeastError;
use rl_core::{PolicyTable, QTable};
use rl_eval::{Grader, Measure, SweepResult};
use serde::{Deserialize, Serialize};

use super::{Job, ResolvedSettings};
use crate::FunctionFile;

/// The best that can be earned from the start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Optimum {
    /// The optimal value, on a finite problem.
    pub start_value: Option<f64>,
    /// The bound on the q* that errors are measured against.
    pub error_bound: Option<f64>,
    /// The largest |v*| of a reachable state, which says how large an error is.
    pub largest_value: Option<f64>,
    /// On a continuous problem, the return of a finely discretised solution, if there is one.
    pub approximate_optimum: Option<f64>,
}

/// What is known of a learner before any run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Description {
    /// Its name.
    pub algo: String,
    /// Its proper name, if `algo` stands for the learner that suits the problem.
    pub stands_for: Option<String>,
    /// Its settings, defaults included.
    pub settings: ResolvedSettings,
    /// What it should converge to, in words.
    pub target: String,
    /// Why it could not be measured against that, if so.
    pub target_note: Option<String>,
    /// max |target − q*| over the reachable pairs: how far from q* it would be after learning for ever.
    pub bias: Option<f64>,
    /// With features, bounds on the least `q_error` that any weights give.
    pub least_q_error: Option<LeastError>,
    /// The number of pairs that can be reached, on a finite problem.
    pub reachable_pairs: Option<usize>,
    /// What else to know before trusting the measures. Each completes a sentence that begins with its name.
    pub notes: Vec<String>,
}

/// The mean of what some runs learned. Each part is absent unless it was asked for and some run did not diverge.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Mean {
    /// The mean of the final tables.
    pub q: Option<QTable>,
    /// Its greedy policy, unless it holds state values.
    pub policy: Option<PolicyTable>,
    /// On a continuous problem, the mean of the final functions.
    pub function: Option<FunctionFile>,
    /// If they were [asked for](crate::LearnOptions::keeps_run_tables), the seed and final table of each run that did
    /// not diverge.
    pub run_tables: Vec<(u64, QTable)>,
}

impl Job<'_> {
    pub(super) fn describe(&self, SweepResult { claim, target, predicts, .. }: &SweepResult) -> Description {
        let settings = self.resolved_settings();
        let grader = self.problem.solution.as_ref().map(Grader::new);
        let mut notes = self.notes.clone();
        if target.is_ok() && !claim.is_unique() {
            notes.insert(
                0,
                "may have several fixed points, and is measured against the one that iteration reaches"
                    .into(),
            );
        }
        let fixed_policy =
            settings.own.get("target").and_then(|name| name.as_str()).unwrap_or(&settings.behaviour);
        let controls = grader.as_ref().filter(|_| !predicts);
        // It may take a second to find, and every sweep of a job has the same.
        let least_q_error = self.least_error.get().copied().unwrap_or_else(|| {
            self.representation
                .least_error(controls.filter(|_| self.options.measures_taken().contains(&Measure::QError))?)
        });
        Description {
            algo: self.entry.name.clone(),
            stands_for: self.stands_for.map(String::from),
            target: claim.in_words(fixed_policy),
            target_note: target.as_ref().err().map(ToString::to_string),
            bias: controls
                .zip(target.as_ref().ok())
                .map(|(grader, target)| grader.q_error(target))
                .filter(|bias| bias.is_finite()),
            least_q_error: *self.least_error.get_or_init(|| least_q_error),
            reachable_pairs: grader.as_ref().map(|grader| grader.pairs().count()),
            notes,
            settings,
        }
    }
}
