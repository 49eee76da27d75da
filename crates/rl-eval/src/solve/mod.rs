//! Exact answers: q*, q_π, and the fixed point of any operator.

mod certificate;
pub(crate) mod derived;
mod driver;
mod elimination;
mod fixed_point;
mod gauss_seidel;
pub(crate) mod graph;
mod horizon;
pub(crate) mod krylov;
mod linear;
mod modified;
mod occupancy;
mod policy_iteration;
mod quotient;
mod report;
mod solution;
mod sweep;
pub(crate) mod system;
mod total;

pub use fixed_point::FixedPoint;
pub use horizon::HorizonSolution;
pub use occupancy::{episode_length, occupancy};
pub use report::{Method, Progress, Report, Stop};
use rl_core::{Discount, Model, PolicyTable, QTable};
pub use solution::Solution;

use self::system::{NONE, System, norm, rounding};
use crate::{Error, Result};

const USUAL_TOLERANCE: f64 = 1e-9;

/// q*, with the default [`Solver`].
pub fn solve(model: &Model, discount: Discount) -> Result<Solution> {
    Solver::new(discount).solve(model)
}

/// Finds exact values, with a proven bound on their error.
///
/// | setting | default | range |
/// |---|---|---|
/// | [`tolerance`](Self::tolerance) | 1e-9, times the largest reward if that is below 1 | 0 or more |
/// | [`method`](Self::method) | chosen from the model, and from progress | any [`Method`] |
///
/// At γ = 1 a value is the greatest expected total reward. Circling for ever at reward 0 is worth 0,
/// a pair that may lose without limit is worth −∞, and any other endless loop is an error.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Solver {
    discount: Discount,
    tolerance: Option<f64>,
    method: Option<Method>,
}

/// A system's solution, with a proven bound on its error.
pub(crate) struct Certified {
    values: Vec<f64>,
    /// The backup of `values`, if it is at hand.
    q: Option<Vec<f64>>,
    policy: Vec<u32>,
    /// A bound on the error of `values`.
    bound: f64,
    report: Report,
}

/// An [`Error`] whose state has no label yet.
pub(crate) enum SolveError {
    Unbounded(usize),
    Undefined(usize),
    Imprecise(f64),
    NotConverged(Report),
    Overflow,
}

impl Solver {
    /// The defaults, under a discount.
    pub fn new(discount: Discount) -> Self {
        Self { discount, tolerance: None, method: None }
    }

    /// Sets the bound to aim for. If `f64` cannot reach it, the solver gives the best that it can prove.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance: Some(tolerance), ..self }
    }

    /// Forces one method.
    pub fn method(self, method: Method) -> Self {
        Self { method: Some(method), ..self }
    }

    /// q*, and a policy that earns it.
    pub fn solve(&self, model: &Model) -> Result<Solution> {
        let system = System::of(model, self.discount.get());
        let mut answer = self.answer(&system, model, |state| state)?;
        let (q, bounds) = q_table(model, &system, &mut answer)?;
        let chosen = answer.policy.iter().filter(|&&pair| pair != NONE).map(|&pair| pair as usize);
        let policy = PolicyTable::from_pairs(model.action_sets(), chosen);
        let stop = if bounds.q <= self.tolerance.unwrap_or(USUAL_TOLERANCE) {
            Stop::Tolerance
        } else {
            Stop::Rounding
        };
        Solution::new(model, self.discount, q, policy, bounds, Report { stop, ..answer.report })
    }

    /// What a policy earns from the start. Only the states that it can reach matter, and it must cover those.
    pub fn policy_value(&self, model: &Model, policy: &PolicyTable) -> Result<f64> {
        let states = reached_by(model, policy)?;
        let chain = derived::under_policy(&System::of(model, self.discount.get()), policy, &states);
        let values = self.answer(&chain, model, |place| states[place])?.values;
        start_value(model, |state| states.binary_search(&state).map_or(0.0, |place| values[place]))
    }

    fn tolerance_for(&self, system: &System) -> f64 {
        self.tolerance
            .unwrap_or_else(|| USUAL_TOLERANCE * (norm(&system.rewards) + norm(&system.cancelled)).min(1.0))
    }

    /// Solves a system whose state i stands for the model's `state_of(i)`.
    fn answer(&self, system: &System, model: &Model, state_of: impl Fn(usize) -> usize) -> Result<Certified> {
        let tolerance = self.tolerance_for(system);
        if tolerance.is_nan() || tolerance < 0.0 {
            let name = "the tolerance";
            let value = tolerance;
            return Err(rl_core::Error::OutOfRange { name, value, allowed: "0 or more" }.into());
        }
        // The rest of the tolerance is for the last backup, from v to q.
        let solve = |system: &System| driver::solve_reduced(system, self.method, 0.9 * tolerance);
        let answer = if system.discount < 1.0 { solve(system) } else { total::solve_total(system, solve) };
        let label = |state| model.state_labels().short(state_of(state));
        answer.map_err(|fault| match fault {
            SolveError::Unbounded(state) => Error::Unbounded(label(state)),
            SolveError::Undefined(state) => Error::Undefined(label(state)),
            SolveError::Imprecise(bound) => Error::Imprecise { bound },
            SolveError::Overflow => Error::Overflow,
            SolveError::NotConverged(report) => Error::NotConverged {
                method: report.method.name(),
                iterations: report.iterations,
                residual: report.residual(),
                advice: if self.method.is_some() {
                    "let the solver pick its method"
                } else {
                    "use a smaller discount"
                },
            },
        })
    }
}

/// Backs up an answer's values once, and returns the table with bounds on its error.
fn q_table(model: &Model, system: &System, answer: &mut Certified) -> Result<(QTable, Bounds)> {
    let q = answer.q.take().unwrap_or_else(|| {
        // At γ = 0 the next state is ignored, even if its value is −∞.
        let backup = |pair| {
            if system.discount == 0.0 { system.rewards[pair] } else { system.backup(pair, &answer.values) }
        };
        (0..system.pairs()).map(backup).collect()
    });
    let largest =
        answer.values.iter().filter(|value| value.is_finite()).fold(0.0_f64, |most, v| most.max(v.abs()));
    let size = norm(&system.rewards) + norm(&system.cancelled) + system.discount * largest;
    if !size.is_finite() {
        return Err(Error::Overflow);
    }
    let bound = |size: f64| system.discount * answer.bound + rounding(system.longest_row()) * size;
    // A best action's reward is at most twice the size of the values, however large a penalty elsewhere.
    let bounds = Bounds {
        q: bound(size),
        best: bound(size.min(3.0 * (largest + answer.bound) + norm(&system.cancelled))),
    };
    Ok((QTable::from_values(model.action_sets(), q)?, bounds))
}

/// Bounds on the error of every pair, and of the best in each state.
#[derive(Clone, Copy)]
struct Bounds {
    q: f64,
    best: f64,
}

/// The states in which a policy comes to act. It must cover them all.
fn reached_by(model: &Model, policy: &PolicyTable) -> Result<Vec<usize>> {
    if policy.action_sets() != model.action_sets() {
        return Err(rl_core::Error::Mismatch("the policy").into());
    }
    let states = model.reachable_by(|pair| policy.probabilities()[pair] > 0.0);
    let uncovered: Vec<usize> = states.iter().copied().filter(|&state| !policy.covers(state)).collect();
    match uncovered.is_empty() {
        true => Ok(states),
        false => Err(rl_core::Error::NoAction(model.state_labels().list(uncovered.into_iter())).into()),
    }
}

/// The mean of `value` over the start. A start state worth −∞ is an error.
fn start_value(model: &Model, value: impl Fn(usize) -> f64) -> Result<f64> {
    let start = model.start();
    match start.iter().find(|&&(state, _)| value(state) == f64::NEG_INFINITY) {
        Some(&(state, _)) => Err(Error::Hopeless(model.state_labels().short(state))),
        None => {
            Ok(rl_core::compensated_sum(start.iter().map(|&(state, probability)| probability * value(state))))
        }
    }
}
