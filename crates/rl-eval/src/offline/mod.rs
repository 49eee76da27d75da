//! Offline policy improvement and off-policy evaluation, from a log.
//!
//! Every estimate assumes no unobserved confounding: the state holds all that drove the logged action.

mod bootstrap;
mod cautious;
mod chain;
mod count_model;
mod cross_fit;
mod evidence;
mod folds;
mod importance;
mod overlap;
mod shrinkage;

use std::sync::{Arc, OnceLock};

pub use cautious::{Improved, cautious_policy};
pub use evidence::Evidence;
pub use overlap::Overlap;
use rl_core::{Discount, Log, PolicyTable};
use serde::Serialize;

use self::bootstrap::Scores;
use self::count_model::CountModel;
use self::cross_fit::{CrossFit, ModelValues};
use self::folds::Folds;
use self::importance::Ratios;
use crate::{Error, Interval, Result};

/// With fewer episodes or pieces than this, there is no cross-fitting.
const FEWEST_TO_HOLD_OUT: usize = 20;
/// With fewer effective episodes than this, an estimate does not rest on importance weights alone.
const FEWEST_EFFECTIVE: f64 = 200.0;

const DOUBLY_ROBUST: &str = "per-decision doubly robust";
const MARGINALISED: &str = "marginalised doubly robust";
const FITTED_Q: &str = "fitted Q-evaluation";

/// A log, counted and split into folds, from which policies are fitted and valued.
///
/// ```
/// use rl_core::{Discount, Log, Plan, PolicyTable};
/// use rl_eval::{Offline, Solver, cautious_policy};
///
/// let lake = rl_envs::frozen_lake(rl_envs::Lake::FourByFour, true)?;
/// let log = Log::collect(&lake, &PolicyTable::uniform(lake.action_sets()), Plan::episodes(20_000), 0)?;
/// let offline = Offline::new(&log, Discount::new(0.95)?)?;
/// let worth = offline.worth_of_fitting(|evidence| cautious_policy(evidence).map(|found| found.policy))?;
/// assert!(worth.is_some_and(|worth| worth.gain.low > 0.0));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Offline<'a> {
    folds: Folds<'a>,
    discount: Discount,
    whole: Arc<CountModel>,
    logged_scores: OnceLock<Result<Scores>>,
}

/// What a way of fitting earns, judged on episodes that each fit did not see.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ValueEstimate {
    /// The value of the fitted policy.
    pub estimate: Interval,
    /// That, less the value of the logged behaviour.
    pub gain: Interval,
}

/// A policy's value by each estimator, with 95% bootstrap intervals over episodes. One is `None` if it overflows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Estimates {
    /// Each return, times the product of its episode's ratios π/b.
    pub ordinary_importance_sampling: Option<Interval>,
    /// The same, over the mean of those products.
    pub weighted_importance_sampling: Option<Interval>,
    /// Each reward, times the product of the ratios so far.
    pub per_decision_importance_sampling: Option<Interval>,
    /// A cross-fitted model's value, corrected by its TD errors times the same products (Jiang and Li, 2016; Thomas
    /// and Brunskill, 2016).
    pub doubly_robust: Option<Interval>,
    /// The same, but weighting TD errors by each pair's occupancy under the policy, over that in the log.
    pub marginalised_doubly_robust: Option<Interval>,
    /// The value in the log's empirical model, which is where one-hot fitted Q-evaluation converges.
    pub fitted_q_evaluation: Option<Interval>,
}

impl Estimates {
    /// The same change to each.
    pub fn map(self, change: impl Fn(Option<Interval>) -> Option<Interval>) -> Self {
        Self {
            ordinary_importance_sampling: change(self.ordinary_importance_sampling),
            weighted_importance_sampling: change(self.weighted_importance_sampling),
            per_decision_importance_sampling: change(self.per_decision_importance_sampling),
            doubly_robust: change(self.doubly_robust),
            marginalised_doubly_robust: change(self.marginalised_doubly_robust),
            fitted_q_evaluation: change(self.fitted_q_evaluation),
        }
    }

    /// Each estimate, with its name in words.
    pub fn named(&self) -> [(&'static str, Option<Interval>); 6] {
        [
            ("ordinary importance sampling", self.ordinary_importance_sampling),
            ("weighted importance sampling", self.weighted_importance_sampling),
            ("per-decision importance sampling", self.per_decision_importance_sampling),
            (DOUBLY_ROBUST, self.doubly_robust),
            (MARGINALISED, self.marginalised_doubly_robust),
            (FITTED_Q, self.fitted_q_evaluation),
        ]
    }
}

/// What a log says of a given policy.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The recommended estimate, or `None` without overlap.
    pub estimate: Option<Interval>,
    /// Which estimator that is.
    pub recommended: &'static str,
    /// Every estimator's. All are `None` without overlap.
    pub estimates: Estimates,
    /// The effective sample size: (Σw)²/Σw² over the episodes' importance weights.
    pub effective_episodes: f64,
    /// Whether the logged propensities were ignored, because they cannot be those of the actions taken.
    pub doubts_propensities: bool,
    /// How much of the policy the log does not show.
    #[serde(flatten)]
    pub overlap: Overlap,
}

impl<'a> Offline<'a> {
    /// Counts the log. At γ = 1 some episode must be able to end.
    pub fn new(log: &'a Log, discount: Discount) -> Result<Self> {
        let folds = Folds::new(log);
        let whole = Arc::new(CountModel::new(&folds, None, discount));
        if discount == Discount::ONE && !whole.has_endings(log.action_sets()) {
            return Err(Error::NoEndings);
        }
        Ok(Self { folds, discount, whole, logged_scores: OnceLock::new() })
    }

    /// What the whole log shows, for a fit.
    pub fn evidence(&self) -> Evidence<'_> {
        Evidence::pessimistic(&self.folds, None, self.discount, self.whole.clone())
    }

    /// Whether episodes were too few, so that pieces of them are held out and resampled instead.
    pub fn splits_episodes(&self) -> bool {
        self.folds.units.len() > self.folds.log.episodes().len()
    }

    /// The mean discounted return of the logged episodes. A truncated one is completed by the log's own model.
    pub fn logged_return(&self) -> Result<Option<Interval>> {
        Ok(self.logged_scores()?.interval())
    }

    fn logged_scores(&self) -> Result<&Scores> {
        // `get_or_init` could deadlock: while it waits for rayon, its thread may steal work that calls this again.
        if self.logged_scores.get().is_none() {
            let folds = &self.folds;
            let evidence = self.evidence().neutral();
            let score = |own: ModelValues| {
                if self.splits_episodes() { own.linearised(folds) } else { importance::returns(folds, &own) }
            };
            _ = self.logged_scores.set(ModelValues::plain(&evidence, &evidence.behaviour()).map(score));
        }
        self.logged_scores.wait().as_ref().map_err(Error::clone)
    }

    /// Fits a policy to all folds but one, and values it on that one, for each in turn. `None` if the log is too small.
    ///
    /// The interval is √2 times as wide as the bootstrap's. Each fold both trains the other folds' policies and
    /// evaluates its own, which can double the variance.
    pub fn worth_of_fitting<E: From<Error> + Send>(
        &self,
        fit: impl Fn(&Evidence) -> Result<PolicyTable, E> + Sync,
    ) -> Result<Option<ValueEstimate>, E> {
        if self.folds.units.len() < FEWEST_TO_HOLD_OUT {
            return Ok(None);
        }
        let policy = |evidence: &Evidence| fit(evidence).map(|policy| self.chances(&policy));
        let cross_fit = CrossFit::new(&self.folds, self.discount, policy)?;
        let scores = cross_fit.marginalised();
        let margin = cross_fit.bernstein_margin();
        let gains = scores.minus(self.logged_scores()?);
        let widened = |scores: &Scores| {
            scores.interval().map(|interval| interval.stretched(std::f64::consts::SQRT_2).widened(margin))
        };
        Ok(widened(&scores).zip(widened(&gains)).map(|(estimate, gain)| ValueEstimate { estimate, gain }))
    }

    /// Widens a fit's estimate for its policy's visits to states that the log lacks. Too many are an error.
    pub fn checked_for_overlap(&self, worth: ValueEstimate, policy: &PolicyTable) -> Result<ValueEstimate> {
        let evidence = self.evidence().neutral();
        let overlap = Overlap::of_states(&evidence, &ModelValues::plain(&evidence, &self.chances(policy))?);
        match overlap.example.filter(|_| overlap.is_lacking()) {
            Some((state, _)) => Err(Error::NoOverlap(self.folds.log.state_labels().short(state))),
            None => {
                Ok(ValueEstimate { estimate: overlap.widen(worth.estimate), gain: overlap.widen(worth.gain) })
            }
        }
    }

    /// Values a policy that was not fitted on this log. Its states and actions are numbered as the log's, and it may
    /// have more of either. Without logged propensities, each action's share of its state's rows stands in.
    pub fn evaluate(&self, policy: &PolicyTable) -> Result<Evaluation> {
        let folds = &self.folds;
        let chances = self.chances(policy);
        let evidence = self.evidence().neutral();
        let whole = ModelValues::plain(&evidence, &chances)?;
        let ratios = Ratios::new(folds.log, &chances, &evidence.behaviour());
        let overlap = Overlap::of(&evidence, policy, &whole, ratios.are_logged)?;
        let (weighted, effective_episodes) = importance::weighted(folds, &ratios.each, &whole);
        let can_hold_out = folds.units.len() >= FEWEST_TO_HOLD_OUT;
        // Ratios from logged propensities stay valid where states have too few rows to show every action.
        let rests_on_ratios = overlap.is_lacking()
            && ratios.cover_the_policy
            && effective_episodes >= FEWEST_EFFECTIVE
            && overlap.is_only_thin();
        let doubts_propensities = folds.log.propensities().is_some() && !ratios.are_logged;
        let none = Evaluation {
            estimate: None,
            recommended: "",
            estimates: Estimates::default(),
            effective_episodes,
            doubts_propensities,
            overlap,
        };
        if none.overlap.is_lacking() && !rests_on_ratios {
            return Ok(none);
        }

        let cross_fit = can_hold_out
            .then(|| CrossFit::new(folds, self.discount, |_| Ok::<_, Error>(chances.clone())))
            .transpose()?;
        let [ordinary, per_decision] = importance::unweighted(folds, &ratios.each, &whole);
        let estimates = Estimates {
            ordinary_importance_sampling: ordinary,
            weighted_importance_sampling: weighted,
            per_decision_importance_sampling: per_decision,
            doubly_robust: cross_fit
                .as_ref()
                .and_then(|fit| importance::doubly_robust(folds, &ratios.each, fit)),
            marginalised_doubly_robust: cross_fit
                .as_ref()
                .and_then(|fit| fit.marginalised().interval())
                .filter(|_| !rests_on_ratios),
            fitted_q_evaluation: whole.linearised(folds).interval().filter(|_| !rests_on_ratios),
        };
        let (recommended, estimate) = match (rests_on_ratios, can_hold_out) {
            (true, _) => (DOUBLY_ROBUST, estimates.doubly_robust),
            (false, true) => (MARGINALISED, estimates.marginalised_doubly_robust),
            (false, false) => (FITTED_Q, estimates.fitted_q_evaluation),
        };
        let estimate = estimate.ok_or(Error::Overflow)?;
        let estimate = if rests_on_ratios {
            estimate
        } else {
            none.overlap.widen(estimate.widened(whole.bernstein_margin(folds)))
        };
        Ok(Evaluation { estimate: Some(estimate), recommended, estimates, ..none })
    }

    /// A policy's probability for each of the log's pairs. A state's may sum to less than 1.
    fn chances(&self, policy: &PolicyTable) -> Vec<f64> {
        let sets = self.folds.log.action_sets();
        (0..sets.states())
            .flat_map(|state| sets.actions_of(state).map(move |action| policy.probability(state, action)))
            .collect()
    }
}
