//! The yardstick for a model-free learner: count the transitions, and solve the counted model.

use std::borrow::Cow;

use rand_distr::{Binomial, Distribution};
use rl_core::lanes::{Clocks, Row};
use rl_core::{
    ActionSets, Agent, Discount, Learner, Model, ModelBuilder, Outcome, Policy, QTable, Stream, Successor,
    Successors, Target, Transition,
};
use serde::{Deserialize, Serialize};

use crate::{Result, Solver};

/// Counts transitions, and gives q* of the model that they describe. No learner does better in the long run.
///
/// A pair that it has not tried keeps its initial value. It acts on a solution that it renews whenever its run has
/// doubled in length, so looking at it changes nothing.
///
/// ```
/// use rl_core::{Discount, Learner, Plan, Policy, QTable, train};
/// use rl_eval::PlugIn;
///
/// let cliff = rl_envs::cliff().model()?;
/// let mut learner = PlugIn::new(QTable::filled(cliff.action_sets(), 0.0), Discount::ONE, Policy::UNIFORM)?;
/// train(&mut learner, &mut cliff.simulator()?, Plan::steps(5_000).with_restarts_every(1), 0)?;
/// assert_eq!(learner.q().state_value(36).round(), -13.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PlugIn {
    discount: Discount,
    behaviour: Policy,
    initial: QTable,
    seen: Vec<Successors>,
    /// The table that it acts on, and the step at which that is next solved.
    acted_on: QTable,
    next_solve: u64,
    steps: u64,
    episodes: u64,
    state_visits: Vec<u64>,
}

impl PlugIn {
    /// A learner that has seen nothing.
    pub fn new(initial: QTable, discount: Discount, behaviour: Policy) -> rl_core::Result<Self> {
        let sets = initial.action_sets();
        behaviour.check(sets)?;
        if let Some(&value) = initial.values().iter().find(|value| !value.is_finite()) {
            return Err(rl_core::Error::OutOfRange { name: "the initial value", value, allowed: "finite" });
        }
        Ok(Self {
            seen: vec![Successors::default(); sets.pairs()],
            state_visits: vec![0; sets.states()],
            acted_on: initial.clone(),
            next_solve: sets.pairs() as u64,
            steps: 0,
            episodes: 0,
            discount,
            behaviour,
            initial,
        })
    }
}

impl Agent for PlugIn {
    #[inline]
    fn act(&mut self, &state: &usize, rng: &mut Stream) -> usize {
        let sets = self.acted_on.action_sets();
        let first_pair = sets.pairs_of(state).start;
        let visits = self.state_visits[state] as f64;
        let clocks = Clocks { steps: self.steps as f64, episodes: self.episodes as f64, visits };
        let row = Row::new(self.acted_on.row(state), None, first_pair as u64);
        let slot = self.behaviour.choose(self.behaviour.parameter(clocks), &row, rng.draw());
        sets.action(first_pair + slot as usize)
    }

    #[inline]
    fn observe(&mut self, transition: &Transition, _: &mut Stream) {
        let sets = self.initial.action_sets();
        self.seen[transition.pair(sets)].add(transition.bootstrap_state(sets), transition.reward);
        self.state_visits[transition.state] += 1;
        self.steps += 1;
        self.episodes += u64::from(transition.ending.is_some());
        if self.steps == self.next_solve && !matches!(self.behaviour, Policy::Fixed(_)) {
            self.next_solve *= 2;
            self.acted_on = self.q().into_owned();
        }
    }

    #[inline]
    fn admit(&mut self, &state: &usize) -> rl_core::Result<()> {
        self.initial.action_sets().check_state(state)
    }

    fn made_for(&self) -> Option<&ActionSets> {
        Some(self.initial.action_sets())
    }
}

impl Learner for PlugIn {
    fn q(&self) -> Cow<'_, QTable> {
        if self.steps == 0 {
            return Cow::Borrowed(&self.initial);
        }
        let mut counts = CountedModel::new(&self.initial);
        self.seen.iter().for_each(|seen| counts.add_pair(seen.outcomes()));
        // Only values that overflow cannot be solved for, and a sweep counts those as diverged.
        let overflowed = |_| QTable::filled(self.initial.action_sets(), f64::NAN);
        Cow::Owned(counts.solve(self.discount).unwrap_or_else(overflowed))
    }

    fn discount(&self) -> Discount {
        self.discount
    }

    fn target(&self) -> Target {
        Target::optimal()
    }
}

/// What a [`PlugIn`] that starts at 0 would find, from fresh samples of each pair in the numbers given.
///
/// It draws how often each outcome comes, so its time does not grow with the samples.
pub fn resampled_plug_in(
    model: &Model,
    discount: Discount,
    visits: &[u64],
    rng: &mut Stream,
) -> Result<QTable> {
    model.action_sets().check_length("the list of visits", visits.len())?;
    let zeros = QTable::filled(model.action_sets(), 0.0);
    let mut counts = CountedModel::new(&zeros);
    let mut drawn = Vec::new();
    for (pair, &visits) in visits.iter().enumerate() {
        let mut samples_left = visits;
        let mut probability_left = 1.0;
        let mut outcomes = model.outcomes(pair);
        drawn.clear();
        while let Some(outcome) = outcomes.next().filter(|_| samples_left > 0) {
            let share = Binomial::new(samples_left, outcome.probability / probability_left).ok();
            // The last outcome takes the rest, as does one whose share rounding has put above 1.
            let count = share.filter(|_| outcomes.len() > 0).map_or(samples_left, |share| share.sample(rng));
            samples_left -= count;
            probability_left -= outcome.probability;
            let next = (!outcome.terminated).then_some(outcome.next_state);
            drawn.push(Successor { next, count: count as usize, mean_reward: outcome.reward });
        }
        counts.add_pair(&drawn);
    }
    counts.solve(discount)
}

/// Takes each pair's successors in turn.
struct CountedModel<'a> {
    initial: &'a QTable,
    builder: ModelBuilder,
    pair: usize,
    state: usize,
    samples: usize,
}

impl<'a> CountedModel<'a> {
    fn new(initial: &'a QTable) -> Self {
        let mut builder = ModelBuilder::new();
        builder.sized(initial.action_sets().states(), initial.action_sets().actions());
        Self { initial, builder, pair: 0, state: 0, samples: 0 }
    }

    fn add_pair(&mut self, successors: &[Successor]) {
        let sets = self.initial.action_sets();
        while sets.pairs_of(self.state).end <= self.pair {
            self.state += 1;
        }
        let action = sets.action(self.pair);
        let total: usize = successors.iter().map(|successor| successor.count).sum();
        for &Successor { next, count, mean_reward } in successors {
            let outcome = next.map_or(Outcome::to(self.state).ending(), Outcome::to);
            let probability = count as f64 / total as f64;
            self.builder.add(
                self.state,
                action,
                outcome.with_probability(probability).with_reward(mean_reward),
            );
        }
        if total == 0 {
            let untried = Outcome::to(self.state).ending().with_reward(self.initial.values()[self.pair]);
            self.builder.add(self.state, action, untried);
        }
        self.pair += 1;
        self.samples += total;
    }

    /// At γ = 1, counts may show a loop with no way out, or one that gains by luck. Then no value is let look further
    /// ahead than there are samples.
    fn solve(self, discount: Discount) -> Result<QTable> {
        let model = self.builder.build()?;
        let q = match Solver::new(discount).solve(&model) {
            Ok(best) if best.q.values().iter().all(|value| value.is_finite()) => best.q,
            _ => {
                let shortened = discount.get().min(1.0 - 1.0 / self.samples.max(1) as f64);
                Solver::new(Discount::new(shortened)?).solve(&model)?.q
            }
        };
        Ok(QTable::from_values(self.initial.action_sets(), q.values().into())?)
    }
}
