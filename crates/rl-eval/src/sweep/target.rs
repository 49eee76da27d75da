//! From a learner's claim to the table that it is measured against.

use rl_core::{Discount, Model, Plan, Policy, PolicyTable, QTable, Target};

use super::shares::visit_shares;
use crate::grade::idle_loop_under;
use crate::{Error, Result, Solution, Solver, idle_loop};

/// Why a learner is not measured against a target of its own.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant and fields")]
pub enum NoTarget {
    #[error("the problem has no model")]
    NoModel,
    #[error("no error against it was asked for")]
    NotAsked,
    #[error("a time limit or a restart shortens some of its returns, which moves its fixed point")]
    CutReturns,
    #[error("an exploring start takes an action that is not the policy's, which moves a state's value")]
    ExploringStarts,
    #[error("at discount 1, state {0} is on a loop that pays nothing, which keeps any overestimate for ever")]
    IdleLoop(String),
    #[error("every pair may lose without limit")]
    NoFiniteValue,
    #[error("its visits {0}")]
    Visits(&'static str),
    /// The learner or its projection gives the reason.
    #[error("{0}")]
    Unknown(String),
    #[error(transparent)]
    Unsolved(#[from] Error),
}

/// The exact target.
pub(super) fn solve_target(
    claim: &Target,
    predicts: bool,
    solution: &Solution,
    plan: &Plan,
) -> Result<QTable, NoTarget> {
    let Solution { model, discount, q, .. } = solution;
    if plan.cuts() && !claim.allows_cuts() {
        return Err(NoTarget::CutReturns);
    }
    if plan.exploring_starts && predicts {
        return Err(NoTarget::ExploringStarts);
    }
    if let Some(state) = (*discount == Discount::ONE).then(|| lingering_loop(claim, model)).flatten() {
        return Err(NoTarget::IdleLoop(model.state_labels().short(state)));
    }

    let solver = Solver::new(*discount);
    let found = match claim {
        _ if claim.is_optimal() => return Ok(q.clone()),
        Target::Unknown(reason) => return Err(NoTarget::Unknown(reason.clone())),
        Target::Projected(projection) => {
            let shares = visit_shares(model, projection.behaviour(), plan)?;
            return projection.fixed_point(model, &shares).map_err(NoTarget::Unknown);
        }
        Target::FixedPoint(operator) => solver.fixed_point(model, operator.as_ref()).map(|found| found.q),
        Target::Uncorrected { behaviour, steps } => {
            solver.uncorrected_fixed_point(model, behaviour, *steps).map(|found| found.q)
        }
        Target::StateValues(policy) => solver.evaluate(model, policy).map(|found| {
            let taken = |state| policy.row(state).iter().zip(found.q.row(state)).filter(|&(&p, _)| p > 0.0);
            QTable::of_state_values(model.action_sets(), |state| taken(state).map(|(p, q)| p * q).sum())
        }),
    }?;
    if found.values().iter().any(|value| value.is_finite()) {
        Ok(found)
    } else {
        Err(NoTarget::NoFiniteValue)
    }
}

/// A state on a loop in which the claim's backup would leave any value as it is.
fn lingering_loop(claim: &Target, model: &Model) -> Option<usize> {
    let policy = match claim {
        Target::FixedPoint(operator) => operator.as_policy().map(Policy::limit),
        Target::StateValues(policy) => Some(Policy::Fixed(policy.clone())),
        Target::Uncorrected { behaviour, .. } => Some(behaviour.limit()),
        Target::Projected(_) | Target::Unknown(_) => return None,
    };
    match policy {
        Some(Policy::Fixed(policy)) => idle_loop_under(model, &policy),
        Some(Policy::EpsilonGreedy(_)) => idle_loop_under(model, &PolicyTable::uniform(model.action_sets())),
        _ => idle_loop(model),
    }
}
