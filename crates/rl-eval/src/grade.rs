//! How far a table is from the exact answer.

use rl_core::{ActionSets, Discount, Model, PolicyTable, QTable, Stream, Target};

use crate::solve::derived::under_policy;
use crate::solve::graph::{Incoming, Loops, unstick};
use crate::solve::system::{NONE, System};
use crate::{Error, Result, Solution, Solver, occupancy, resampled_plug_in};

/// At γ = 1, values this close to the best, relative to its size, are tied with it.
const TIE: f64 = 1e-9;
/// For each transition of a model, so many steps of learning take several times as long as resampling and solving it.
const STEPS_FOR_A_DRAW: u64 = 300;

/// The greedy policy of a table: the first best action in each state.
///
/// At γ = 1 a do-nothing action ties with the best, and would never collect what the table promises.
/// So wherever the first best actions could never end, a tied action that leads out is taken instead.
pub fn greedy_policy(model: &Model, discount: Discount, q: &QTable) -> PolicyTable {
    if discount < Discount::ONE {
        return q.greedy_policy();
    }
    let best = (0..model.states()).map(|state| q.greedy_pair(state).map_or(NONE, |pair| pair as u32));
    let mut policy: Vec<u32> = best.collect();
    let least: Vec<f64> =
        (0..model.states()).map(|state| q.state_value(state)).map(|v| v - TIE * v.abs()).collect();
    let system = System::of(model, 1.0);
    let is_tied = |state: usize, pair: usize| q.values()[pair] >= least[state];
    // Where the table expects 0, staying for ever on a loop that pays nothing earns as much as ending would.
    let idle_loops = Loops::find(&system, |state, pair| {
        least[state] == 0.0 && is_tied(state, pair) && system.rewards[pair] == 0.0
    });
    let idle_pair = |state| {
        idle_loops.as_ref().and_then(|loops| system.pairs_of(state).find(|&pair| loops.is_inner[pair]))
    };
    (0..model.states()).filter(|&state| idle_pair(state).is_some()).for_each(|state| policy[state] = NONE);
    unstick(&system, &mut policy, is_tied);
    let chosen =
        |(state, pair): (usize, u32)| if pair == NONE { idle_pair(state) } else { Some(pair as usize) };
    PolicyTable::from_pairs(model.action_sets(), policy.into_iter().enumerate().filter_map(chosen))
}

/// A reachable state on a loop that pays nothing, if there is one.
///
/// At γ = 1 such a loop keeps any overestimate for ever, so a learner that bootstraps has no one target.
pub fn idle_loop(model: &Model) -> Option<usize> {
    let system = System::of(model, 1.0);
    let loops = Loops::find(&system, |_, pair| system.rewards[pair] == 0.0)?;
    model.reachable().into_iter().find(|&state| loops.holds(&system, state))
}

/// A reachable state on a loop that pays nothing and that a policy never leaves, if there is one.
pub fn idle_loop_under(model: &Model, policy: &PolicyTable) -> Option<usize> {
    let states = model.reachable();
    let chain = under_policy(&System::of(model, 1.0), policy, &states);
    let loops = Loops::find(&chain, |_, pair| chain.rewards[pair] == 0.0)?;
    (0..states.len()).find(|&place| loops.holds(&chain, place)).map(|place| states[place])
}

/// A reachable state from which no ending can be reached, if there is one.
pub fn endless_state(model: &Model) -> Option<usize> {
    let system = System::of(model, 1.0);
    let incoming = Incoming::new(&system, |_, _| true);
    let distances = incoming.distances([model.states()], |_| true);
    model.reachable().into_iter().find(|&state| distances[state] == NONE)
}

/// Measures tables and policies against a [`Solution`], over the states that can be reached from its start.
///
/// One that was made for other states or actions is an error.
#[derive(Clone, Debug)]
pub struct Grader<'a> {
    solution: &'a Solution,
    reachable: Vec<usize>,
}

/// The distance between a table and an exact one, over the reachable pairs whose exact value is finite.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Distance {
    /// The greatest error.
    pub max: f64,
    /// The mean error, weighted by visits. `None` if there were none.
    pub weighted: Option<f64>,
    /// The root mean square error, in which each pair counts the same.
    pub rms: f64,
    /// The same, where each state counts the same.
    pub rms_over_states: f64,
}

/// A weighted mean.
#[derive(Clone, Copy, Default)]
struct Mean {
    sum: f64,
    weight: f64,
}

impl Mean {
    fn add(&mut self, value: f64, weight: f64) {
        self.sum += weight * value;
        self.weight += weight;
    }

    fn get(self) -> Option<f64> {
        (self.weight > 0.0).then(|| self.sum / self.weight)
    }
}

impl<'a> Grader<'a> {
    /// A grader for one solved problem.
    pub fn new(solution: &'a Solution) -> Self {
        Self { solution, reachable: solution.model.reachable() }
    }

    /// The exact answer.
    pub fn solution(&self) -> &'a Solution {
        self.solution
    }

    /// The reachable pairs.
    pub fn pairs(&self) -> impl Iterator<Item = usize> + '_ {
        self.reachable.iter().flat_map(|&state| self.solution.model.action_sets().pairs_of(state))
    }

    /// max |Q − q*|. It is NaN for a table of other states or actions, which [`errors`](Self::errors) refuses.
    pub fn q_error(&self, q: &QTable) -> f64 {
        self.errors(q).map_or(f64::NAN, |distance| distance.max)
    }

    /// The distance from `q` to q*.
    pub fn errors(&self, q: &QTable) -> Result<Distance> {
        self.distance(q, &self.solution.q, &[])
    }

    /// The distance from `q` to `exact`. `visits` counts each pair, or is empty.
    pub fn distance(&self, q: &QTable, exact: &QTable, visits: &[u64]) -> Result<Distance> {
        self.check("the Q table", q.action_sets())?;
        self.check("the exact table", exact.action_sets())?;
        if !visits.is_empty() {
            q.action_sets().check_length("the list of visits", visits.len())?;
        }
        let mut max = 0.0_f64;
        let mut weighted = Mean::default();
        let mut over_pairs = Mean::default();
        let mut over_states = Mean::default();
        for pairs in self.reachable.iter().map(|&state| q.action_sets().pairs_of(state)) {
            let share = 1.0 / pairs.len() as f64;
            for pair in pairs.filter(|&pair| exact.values()[pair].is_finite()) {
                let error = (q.values()[pair] - exact.values()[pair]).abs();
                max = if error > max || error.is_nan() { error } else { max };
                weighted.add(error, visits.get(pair).map_or(0.0, |&count| count as f64));
                over_pairs.add(error * error, 1.0);
                over_states.add(error * error, share);
            }
        }
        // Squares overflow long before errors do.
        let [rms, rms_over_states] =
            [over_pairs, over_states].map(|squares| squares.get().unwrap_or(0.0).sqrt().min(max));
        Ok(Distance { max, weighted: weighted.get(), rms, rms_over_states })
    }

    /// The mean error, weighted by visits, of a [`resampled_plug_in`] from those visits. It is averaged over as many
    /// draws, up to 8, as cost little beside the steps that made the visits.
    pub fn plug_in_error(&self, visits: &[u64], rng: &mut Stream) -> Result<Option<f64>> {
        let Solution { model, discount, q: optimal, error_bound, .. } = self.solution;
        model.action_sets().check_length("the list of visits", visits.len())?;
        let samples: u64 = visits.iter().sum();
        let draws = (samples / (STEPS_FOR_A_DRAW * model.transitions() as u64)).clamp(1, 8);
        let mut error = Mean::default();
        for _ in 0..draws {
            // A yardstick that cannot be solved for must not stop the learner from being measured.
            let Ok(q) = resampled_plug_in(model, *discount, visits, rng) else { return Ok(None) };
            self.distance(&q, optimal, visits)?.weighted.into_iter().for_each(|drawn| error.add(drawn, 1.0));
        }
        // Both solves are exact only to about this.
        let rounding = 2.0 * error_bound.max(1e-9 * self.largest_value());
        Ok(error.get().map(|error| if error <= rounding { 0.0 } else { error }))
    }

    /// The largest finite |v*| of a reachable state. If all are 0, it is the largest |q*|.
    pub fn largest_value(&self) -> f64 {
        let largest = |values: &mut dyn Iterator<Item = f64>| {
            values.filter(|value| value.is_finite()).map(f64::abs).fold(0.0, f64::max)
        };
        match largest(&mut self.reachable.iter().map(|&state| self.solution.value(state))) {
            0.0 => largest(&mut self.pairs().map(|pair| self.solution.q.values()[pair])),
            value => value,
        }
    }

    /// How many steps a target's values look ahead: the length of an episode under its policy, with step t counting
    /// γ^t, averaged over the reachable states. A default step size [follows it](rl_core::Schedule::for_horizon).
    pub fn horizon(&self, target: &Target) -> f64 {
        let Solution { model, discount, q, policy: optimal, .. } = self.solution;
        if !model.dynamics().has_endings && *discount < Discount::ONE {
            return (1.0 - discount.get()).recip();
        }
        let length = || {
            let policy = match target {
                Target::FixedPoint(operator) if !target.is_optimal() => {
                    operator.as_policy().map(|policy| policy.table(q)).transpose()?
                }
                Target::StateValues(policy) => Some(policy.clone()),
                Target::Projected(projection) => Some(projection.behaviour().filled_uniformly()),
                _ => None,
            };
            let hopeful =
                Vec::from_iter(self.reachable.iter().filter(|&&state| q.state_value(state).is_finite()));
            let anywhere =
                model.with_start(hopeful.iter().map(|&&state| (state, 1.0 / hopeful.len() as f64)))?;
            let visits = occupancy(&anywhere, policy.as_ref().unwrap_or(optimal), *discount)?;
            // Nothing is left to learn on a loop that is never left at γ = 1.
            Ok::<f64, Error>(visits.values().iter().filter(|visits| visits.is_finite()).sum())
        };
        length().map_or(discount.usual_horizon(), |length| length.max(1.0))
    }

    /// The table's [`greedy_policy`].
    pub fn greedy_policy(&self, q: &QTable) -> Result<PolicyTable> {
        self.check("the Q table", q.action_sets())?;
        Ok(greedy_policy(&self.solution.model, self.solution.discount, q))
    }

    /// What a policy earns from the start, or `None` if that is not a finite number.
    pub fn policy_value(&self, policy: &PolicyTable) -> Result<Option<f64>> {
        match Solver::new(self.solution.discount).policy_value(&self.solution.model, policy) {
            Err(error) if error.is_not_finite() => Ok(None),
            value => value.map(Some),
        }
    }

    /// v*(start) less what a policy earns. Within the solver's error it is exactly 0.
    pub fn regret(&self, policy_value: f64) -> f64 {
        let regret = self.solution.start_value - policy_value;
        if regret <= 2.0 * self.solution.value_bound + 1e-9 * self.solution.start_value.abs().min(1.0) {
            0.0
        } else {
            regret
        }
    }

    /// The probability that a policy's action is optimal, ties included, averaged over reachable states.
    pub fn agreement(&self, policy: &PolicyTable) -> Result<f64> {
        self.check("the policy", policy.action_sets())?;
        let agrees = |&state: &usize| {
            self.solution.optimal_actions(state).map(|a| policy.probability(state, a)).sum::<f64>()
        };
        Ok(self.reachable.iter().map(agrees).sum::<f64>() / self.reachable.len().max(1) as f64)
    }

    /// The share of reachable pairs that were tried.
    pub fn coverage(&self, visits: &[u64]) -> Result<f64> {
        self.solution.model.action_sets().check_length("the list of visits", visits.len())?;
        Ok(self.pairs().filter(|&pair| visits[pair] > 0).count() as f64 / self.pairs().count().max(1) as f64)
    }

    /// Refuses a table that was made for another problem.
    pub(crate) fn check(&self, what: &'static str, sets: &ActionSets) -> Result<()> {
        if sets == self.solution.model.action_sets() {
            Ok(())
        } else {
            Err(rl_core::Error::Mismatch(what).into())
        }
    }
}
