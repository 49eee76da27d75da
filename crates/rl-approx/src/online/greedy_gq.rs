use rl_core::{ActionSets, Observation, Policy};
use serde::{Deserialize, Serialize};

use super::state::{LearnerState, read_row};
use super::{GradientRule, GradientStep};
use crate::error::require;
use crate::{FeatureVector, QFunction, Result};

/// Greedy-GQ: with x = ∇Q(s, a), and x′ the mean gradient in s′ under the target policy,
///
/// w ← w + α \[δ x − γ (h·x) x′\], and h ← h + η α (δ − h·x) x.
///
/// It descends the projected Bellman error, so if h learns fast enough, a linear function under a fixed behaviour
/// stays bounded where Q-learning may diverge. The faster h learns, the slower w does. (Maei and others, 2010.)
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GreedyGq {
    policy: Policy,
    helper_rate: f64,
    /// h, which estimates the mean δ from x.
    helper: Vec<f64>,
    #[serde(skip)]
    next_gradients: Vec<(f64, FeatureVector)>,
}

impl GreedyGq {
    /// Learns the value of a policy, usually [`Policy::Greedy`]. `helper_rate` is η. It is stable only if η is large
    /// enough for the problem, which [`GuardedGreedyGq`] sees to.
    pub fn new(policy: Policy, helper_rate: f64) -> Self {
        Self { policy, helper_rate, helper: Vec::new(), next_gradients: Vec::new() }
    }

    /// The next state's value, and how many of `next_gradients` now hold an action's probability and gradient.
    fn look_ahead<S: Observation, Q: QFunction<S>>(
        &mut self,
        learner: &mut LearnerState<S, Q>,
        state: &S,
    ) -> (f64, usize) {
        let parameter = self.policy.parameter(learner.clocks(state));
        let row = read_row(&learner.function, &learner.weights, state, &learner.next.input, &mut learner.row);
        self.next_gradients.resize_with(row.values.len().max(self.next_gradients.len()), Default::default);
        let mut taken = 0;
        for (slot, action) in learner.function.action_sets().actions_of(state.number()).enumerate() {
            let (probability, gradient) = &mut self.next_gradients[taken];
            *probability = self.policy.probability(parameter, &row, slot as u64);
            if *probability > 0.0 {
                gradient.clear();
                learner.function.gradient(&learner.weights, &learner.next.input, action, gradient);
                taken += 1;
            }
        }
        (self.policy.mean(parameter, &row), taken)
    }

    /// Learns from a step, with the step size of w multiplied by `slowing`. It returns the largest value that it met.
    fn learn<S: Observation, Q: QFunction<S>>(&mut self, step: &mut GradientStep<S, Q>, slowing: f64) -> f64 {
        let transition = step.transition;
        let (bootstrap, taken) = if step.learner.bootstraps {
            self.look_ahead(step.learner, &transition.next_state)
        } else {
            (0.0, 0)
        };
        let q = step.value_and_gradient(transition.action);
        let td_error = transition.reward + step.gamma * bootstrap - q;
        let learner = &mut *step.learner;
        let expected_error = learner.gradient.view().dot(&self.helper);
        for (probability, gradient) in &mut self.next_gradients[..taken] {
            let step_size = learner.peek_step_size(gradient) * *probability * slowing;
            gradient
                .view()
                .add_to(&mut learner.weights, -step_size * learner.discount.get() * expected_error);
        }
        let step_size = learner.count_update();
        learner.gradient.view().add_to(&mut learner.weights, slowing * step_size * td_error);
        learner
            .gradient
            .view()
            .add_to(&mut self.helper, self.helper_rate * step_size * (td_error - expected_error));
        q.abs().max(bootstrap.abs())
    }
}

impl<S: Observation> GradientRule<S> for GreedyGq {
    fn update<Q: QFunction<S>>(&mut self, step: &mut GradientStep<S, Q>) {
        self.learn(step, 1.0);
    }

    fn prepare(&mut self, _: &ActionSets, _: &Policy, weights: &[f64]) -> Result<()> {
        let rate = self.helper_rate;
        self.helper = vec![0.0; weights.len()];
        require(rate.is_finite() && rate > 0.0, "the helper's rate", rate, "above 0")
    }

    fn policy<'a>(&'a self, _: &'a Policy) -> &'a Policy {
        &self.policy
    }
}

/// [`GreedyGq`] whose second weights become the faster as soon as the problem needs it.
///
/// No one η suits every problem: a small one can diverge, and a large one all but stops learning. So whenever a value
/// passes twice what any return can be, or twice the last such value, η becomes 1 or four times what it was,
/// whichever is more. The step size of h stays at α from then on, and that of w falls. Both start afresh.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GuardedGreedyGq {
    rule: GreedyGq,
    /// The step size of w, over α.
    slowing: f64,
    /// The last value that raised η.
    highest_alarm: f64,
    first_weights: Vec<f64>,
}

impl GuardedGreedyGq {
    /// Learns the value of a policy. Its η begins so small that it is all but Q-learning.
    pub fn new(policy: Policy) -> Self {
        Self {
            rule: GreedyGq::new(policy, 1e-5),
            slowing: 1.0,
            highest_alarm: 0.0,
            first_weights: Vec::new(),
        }
    }
}

/// A return is taken to hold at most this many rewards.
const LONGEST_RETURN: f64 = 1_000.0;

impl<S: Observation> GradientRule<S> for GuardedGreedyGq {
    fn update<Q: QFunction<S>>(&mut self, step: &mut GradientStep<S, Q>) {
        let value = self.rule.learn(step, self.slowing);
        let largest_return = step.learner.scale / (1.0 - step.gamma).max(LONGEST_RETURN.recip());
        if value > 2.0 * largest_return.max(self.highest_alarm) {
            let raised = (4.0 * self.rule.helper_rate).max(1.0);
            self.rule.helper_rate = 1.0;
            self.slowing /= raised;
            self.highest_alarm = value;
            // What has run away would take far longer to unlearn than it took to learn.
            step.learner.weights.clone_from(&self.first_weights);
            self.rule.helper.fill(0.0);
        }
    }

    fn prepare(&mut self, sets: &ActionSets, behaviour: &Policy, weights: &[f64]) -> Result<()> {
        self.first_weights = weights.into();
        GradientRule::<S>::prepare(&mut self.rule, sets, behaviour, weights)
    }

    fn policy<'a>(&'a self, _: &'a Policy) -> &'a Policy {
        &self.rule.policy
    }
}
