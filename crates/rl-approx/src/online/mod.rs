//! Learning from one step at a time.

mod frozen_replay;
mod greedy_gq;
mod lanes;
mod one_step;
mod settings;
mod state;
mod step;
mod td;
mod true_online;

use std::borrow::Cow;

pub use frozen_replay::FrozenReplay;
pub use greedy_gq::{GreedyGq, GuardedGreedyGq};
pub use one_step::OneStep;
use rl_core::lanes::Vectorised;
use rl_core::{
    ActionSets, Agent, Block, Discount, Divergence, GreedyPolicy, Learner, Observation, Observer, Physics,
    Policy, QTable, Schedule, Stream, Target, Transition, ValueFunction,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
pub use settings::Settings;
pub use step::GradientStep;
pub use td::Td;
pub use true_online::TrueOnlineSarsa;

use self::state::LearnerState;
use crate::projection::{Claim, Tabulated};
use crate::{Error, QFunction, Result};

/// How weights learn from a step: [`OneStep`], [`Td`], [`TrueOnlineSarsa`], [`FrozenReplay`], [`GreedyGq`] or yours.
pub trait GradientRule<S: Observation>: Clone + Send + Sync {
    /// Whether only the value of action 0 is learned, as the value of the state.
    const PREDICTS: bool = false;

    /// Learns from one step.
    fn update<Q: QFunction<S>>(&mut self, step: &mut GradientStep<S, Q>);

    /// The policy whose backup it samples.
    fn policy<'a>(&'a self, behaviour: &'a Policy) -> &'a Policy;

    /// Checks the rule's settings, and makes room for what it keeps beside the first weights.
    fn prepare(&mut self, _sets: &ActionSets, _behaviour: &Policy, _weights: &[f64]) -> Result<()> {
        Ok(())
    }

    /// Whether its backup looks more than one step ahead, which moves a projected fixed point.
    fn has_traces(&self) -> bool {
        false
    }

    /// The rule, if it is the one that tiles can run on lanes.
    #[doc(hidden)]
    fn as_one_step(&self) -> Option<&OneStep> {
        None
    }
}

/// A [`QFunction`] that learns by a [`GradientRule`]. See the [crate's example](crate).
///
/// On numbered states it is a [`Learner`], to be measured against the exact answer. On any states it can be
/// judged by greedy episodes.
#[derive(Clone, Serialize, Deserialize)]
#[serde(bound(
    serialize = "LearnerState<S, Q>: Serialize, R: Serialize",
    deserialize = "LearnerState<S, Q>: DeserializeOwned, R: DeserializeOwned"
))]
pub struct Online<S, Q: QFunction<S>, R> {
    rule: R,
    #[serde(rename = "core")]
    learner: LearnerState<S, Q>,
}

impl<S: Observation, Q: QFunction<S>, R: GradientRule<S>> Online<S, Q, R> {
    /// A learner that has seen nothing.
    pub fn new(mut rule: R, function: Q, settings: Settings) -> Result<Self> {
        let learner = LearnerState::new(function, settings)?;
        rule.policy(&learner.behaviour).check(learner.function.action_sets())?;
        rule.prepare(learner.function.action_sets(), &learner.behaviour, &learner.weights)?;
        Ok(Self { rule, learner })
    }

    /// The function that it learns.
    pub fn function(&self) -> &Q {
        &self.learner.function
    }

    /// Its step size, which may be the default.
    pub fn step_size(&self) -> Schedule {
        self.learner.step_size
    }

    /// The weights that it has learned, unless they have blown up.
    pub fn weights(&self) -> Result<&[f64]> {
        let has_diverged = Divergence::without_model(self.learner.scale).is_shown_by(&self.learner.weights);
        if has_diverged { Err(Error::Diverged) } else { Ok(&self.learner.weights) }
    }

    /// Q(state, action).
    pub fn value(&self, state: &S, action: usize) -> f64 {
        let function = self.function();
        let mut input = Q::Input::default();
        function.encode(state, &mut input);
        function.value(&self.learner.weights, &input, if R::PREDICTS { 0 } else { action })
    }
}

impl<S: Observation, Q: QFunction<S>, R: GradientRule<S>> Agent<S> for Online<S, Q, R> {
    #[inline]
    fn act(&mut self, state: &S, rng: &mut Stream) -> usize {
        self.learner.act(state, rng)
    }

    #[inline]
    fn observe(&mut self, transition: &Transition<S>, rng: &mut Stream) {
        self.learner.encode(transition);
        self.learner.count(transition);
        let gamma = self.learner.discount.get();
        self.rule.update(&mut GradientStep { transition, gamma, rng, learner: &mut self.learner });
        self.learner.move_on(transition);
    }

    #[inline]
    fn admit(&mut self, state: &S) -> rl_core::Result<()> {
        self.function().action_sets().check_state(state.number())
    }

    fn made_for(&self) -> Option<&ActionSets> {
        Some(self.function().action_sets())
    }
}

impl<S: Observation, Q: QFunction<S>, R: GradientRule<S>> ValueFunction<S> for Online<S, Q, R> {
    fn parameters(&self) -> Cow<'_, [f64]> {
        Cow::Borrowed(&self.learner.weights)
    }

    fn greedy_policy(&self) -> GreedyPolicy<'_, S> {
        self.learner.greedy_policy(&self.learner.weights)
    }
}

impl<S: Observation, Q: QFunction<S>, R: GradientRule<S>, P: Physics<State = S>> Vectorised<P>
    for Online<S, Q, R>
{
    fn run_on_lanes(
        &self,
        block: &Block,
        physics: &P,
        observer: &mut dyn Observer<S>,
    ) -> rl_core::Result<()> {
        match self
            .rule
            .as_one_step()
            .and_then(|rule| lanes::TileBlock::of(rule, &self.learner, physics, block))
        {
            Some(tiled) => tiled.run(&self.learner, observer),
            None => block.run_each(self, physics, observer),
        }
    }
}

impl<Q: QFunction<usize>, R: GradientRule<usize>> Learner for Online<usize, Q, R> {
    fn q(&self) -> Cow<'_, QTable> {
        let function = self.function();
        let mut input = Q::Input::default();
        let sets = function.action_sets();
        let mut q = QTable::filled(function.action_sets(), 0.0);
        for state in (0..sets.states()).filter(|&state| !sets.pairs_of(state).is_empty()) {
            function.encode(&state, &mut input);
            for pair in sets.pairs_of(state) {
                let action = if R::PREDICTS { 0 } else { sets.action(pair) };
                q.values_mut()[pair] = function.value(&self.learner.weights, &input, action);
            }
        }
        Cow::Owned(q)
    }

    fn discount(&self) -> Discount {
        self.learner.discount
    }

    fn target(&self) -> Target {
        let behaviour = &self.learner.behaviour;
        let claim = Claim {
            policy: self.rule.policy(behaviour).limit(),
            behaviour: behaviour.limit(),
            discount: self.learner.discount,
            predicts: R::PREDICTS,
            has_traces: self.rule.has_traces(),
        };
        match Tabulated::of(self.function(), R::PREDICTS) {
            Ok(features) => claim.target(features),
            Err(reason) => Target::Unknown(reason),
        }
    }

    fn predicts(&self) -> bool {
        R::PREDICTS
    }
}
