use std::borrow::Cow;

use rl_core::lanes::Row;
use rl_core::{
    ActionSets, Agent, Discount, Error, Learner, Policy, PolicyTable, Probability, QTable, Result, Stream,
    Target, Transition,
};
use serde::{Deserialize, Serialize};

use crate::episode::Episode;
use crate::lambda_return::{Held, LambdaReturns};
use crate::sarsa::Tail;
use crate::table::Counts;
use crate::traces::LazyTraces;
use crate::{Sampling, Settings, Traces, Visits};

/// Learns v_π, the state values of a fixed policy (Sutton and Barto, sections 5.1, 5.5, 6.1, 12.1 and 12.9).
///
/// With ρ = π(a | s) / μ(a | s), which is 1 on-policy:
///
/// - [TD(λ)](Self::td): e ← ρ (γλ e + 1ₛ), and V ← V + α \[r + γ V(s′) − V(s)\] e. With λ = 0 it is TD(0).
/// - [The offline λ-return](Self::lambda_return), on-policy: when an episode stops, V(s) moves toward
///   G = r + γ \[(1 − λ) V(s′) + λ G′\] for each of its steps in turn.
/// - [Monte Carlo](Self::monte_carlo): V(s) moves toward each return, weighted by the product of ρ from s on.
///   A return that is cut short is completed as in [`MonteCarlo`](crate::MonteCarlo).
///
/// The behaviour is a [`Policy::Fixed`]. Any other is uniform, since there are no Q values for it to prefer.
/// As a [`Learner`], it gives each of a state's actions that state's value.
///
/// ```
/// use rl_core::{Discount, Plan, train};
/// use rl_tabular::{Prediction, Settings, TraceKind, Traces};
///
/// let walk = rl_envs::random_walk(5)?;
/// let traces = Traces::new(0.0, TraceKind::Accumulating)?;
/// let mut td = Prediction::td(traces, walk.action_sets(), Settings::new(Discount::ONE))?;
/// train(&mut td, &mut walk.simulator()?, Plan::episodes(50_000), 0)?;
/// assert!((td.value(5) - 5.0 / 6.0).abs() < 0.03);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Prediction {
    settings: Settings,
    behaviour: PolicyTable,
    policy: PolicyTable,
    counts: Counts,
    values: Vec<f64>,
    method: Estimator,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Estimator {
    /// With its λ.
    Td(f64, LazyTraces),
    MonteCarlo(Episode),
    LambdaReturn(LambdaReturns),
}

impl Agent for Prediction {
    #[inline]
    fn observe(&mut self, transition: &Transition, _: &mut Stream) {
        let sets = self.policy.action_sets();
        let state = transition.state;
        let reward = transition.reward;
        let pair = transition.pair(sets);
        let next = transition.bootstrap_state(sets);
        let wanted = self.policy.probabilities()[pair];
        let taken = self.behaviour.probabilities()[pair];
        let ratio = if wanted == 0.0 { 0.0 } else { wanted / taken };
        let bootstrap = next.map_or(0.0, |next| self.value(next));
        let is_last = transition.ending.is_some() || next.is_none();
        let clocks = self.counts.in_state(state);
        let discount = self.settings.discount.get();
        let step_size = self.settings.step_size.at(clocks);
        self.counts.step(transition);
        let entry = state as u64;
        let values = &mut self.values;
        match &mut self.method {
            Estimator::Td(lambda, traces) => {
                let td_error = reward + discount * bootstrap - traces.visit(entry, step_size, values);
                traces.decay(ratio, values);
                traces.learn(td_error);
                traces.decay(if is_last { 0.0 } else { discount * *lambda }, values);
            }
            Estimator::MonteCarlo(episode) => {
                episode.record(entry, reward, clocks);
                episode.learn(true, is_last, Tail { bootstrap, ratio }, values);
            }
            Estimator::LambdaReturn(returns) => {
                returns.learn(Held { state, step_size, reward, bootstrap }, is_last, discount, values);
            }
        }
    }

    #[inline]
    fn act(&mut self, &state: &usize, rng: &mut Stream) -> usize {
        let sets = self.behaviour.action_sets();
        let behaviour = &self.settings.behaviour;
        let row = Row::new(self.behaviour.row(state), None, sets.pairs_of(state).start as u64);
        sets.action(
            (row.first_pair
                + behaviour.choose(behaviour.parameter(self.counts.in_state(state)), &row, rng.draw()))
                as usize,
        )
    }

    #[inline]
    fn admit(&mut self, &state: &usize) -> Result<()> {
        self.policy.action_sets().check_state(state)
    }

    fn made_for(&self) -> Option<&ActionSets> {
        Some(self.policy.action_sets())
    }
}

impl Prediction {
    /// On-policy TD(λ).
    pub fn td(traces: Traces, sets: &ActionSets, settings: Settings) -> Result<Self> {
        Self::new(
            Estimator::Td(traces.lambda.get(), LazyTraces::new(traces.kind, sets.states())),
            sets,
            settings,
        )
    }

    /// On-policy Monte Carlo. `sampling` matters once it is turned [`toward`](Self::toward) another policy.
    pub fn monte_carlo(
        visits: Visits,
        sampling: Sampling,
        sets: &ActionSets,
        settings: Settings,
    ) -> Result<Self> {
        let settings = settings.averaging();
        let episode = Episode::new(visits, Some(sampling), sets.states(), &settings);
        Self::new(Estimator::MonteCarlo(episode), sets, settings)
    }

    /// The offline λ-return algorithm.
    pub fn lambda_return(lambda: Probability, sets: &ActionSets, settings: Settings) -> Result<Self> {
        Self::new(Estimator::LambdaReturn(LambdaReturns::new(lambda)), sets, settings)
    }

    /// Learns the value of `policy` instead. The behaviour must take every action that it might.
    pub fn toward(self, policy: &PolicyTable) -> Result<Self> {
        if let Estimator::LambdaReturn(_) = self.method {
            return Err(Error::OnPolicyOnly("the offline λ-return"));
        }
        let sets = self.behaviour.action_sets();
        let wanted = Policy::Fixed(policy.clone());
        wanted.check(sets)?;
        self.settings.behaviour.check_covers(&wanted, sets)?;
        Ok(Self { policy: policy.filled_uniformly(), ..self })
    }

    /// V(state).
    #[inline]
    pub fn value(&self, state: usize) -> f64 {
        let mut value = [self.values[state]];
        if let Estimator::Td(_, traces) = &self.method {
            traces.pending().add_to(0, state, &mut value);
        }
        value[0]
    }

    fn new(method: Estimator, sets: &ActionSets, settings: Settings) -> Result<Self> {
        settings.check(sets)?;
        let (behaviour, settings) = match &settings.behaviour {
            Policy::Fixed(table) => (table.filled_uniformly(), settings),
            _ => (PolicyTable::uniform(sets), settings.behaviour(Policy::UNIFORM)),
        };
        let initial = settings.initial_q(sets);
        Ok(Self {
            values: (0..sets.states()).map(|state| initial.state_value(state)).collect(),
            settings,
            policy: behaviour.clone(),
            behaviour,
            counts: Counts::new(sets.states(), 0),
            method,
        })
    }
}

impl Learner for Prediction {
    fn q(&self) -> Cow<'_, QTable> {
        Cow::Owned(QTable::of_state_values(self.policy.action_sets(), |state| self.value(state)))
    }

    fn discount(&self) -> Discount {
        self.settings.discount
    }

    fn target(&self) -> Target {
        Target::StateValues(self.policy.clone())
    }
}
