use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::number::normalise;
use crate::{ActionSets, Agent, Error, Labels, Model, Result, Stream, Transition};

/// A fixed policy: the probability of each available pair. Clones share their storage.
///
/// A state whose probabilities are all 0 is *left out*. That is an error only if it can be reached.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored")]
pub struct PolicyTable {
    sets: ActionSets,
    probabilities: Arc<[f64]>,
}

impl PolicyTable {
    /// Each state's actions are equally likely.
    pub fn uniform(sets: &ActionSets) -> Self {
        Self::from_pairs(sets, []).filled_uniformly()
    }

    /// Takes `action(state)` in every state that has actions.
    pub fn deterministic(sets: &ActionSets, action: impl Fn(usize) -> usize) -> Result<Self> {
        let pairs = (0..sets.states()).filter(|&state| !sets.pairs_of(state).is_empty()).map(|state| {
            let action = action(state);
            let unavailable = || Error::Unavailable { state: state.to_string(), action: action.to_string() };
            sets.pair(state, action).ok_or_else(unavailable)
        });
        Ok(Self::from_pairs(sets, pairs.collect::<Result<Vec<_>>>()?))
    }

    /// Takes each of `pairs` for certain. They must belong to different states.
    pub fn from_pairs(sets: &ActionSets, pairs: impl IntoIterator<Item = usize>) -> Self {
        let mut probabilities: Arc<[f64]> = std::iter::repeat_n(0.0, sets.pairs()).collect();
        let chosen = Arc::make_mut(&mut probabilities);
        pairs.into_iter().for_each(|pair| chosen[pair] = 1.0);
        Self { sets: sets.clone(), probabilities }
    }

    /// From one probability for each pair, in the order of [`ActionSets`].
    pub fn new(sets: &ActionSets, probabilities: Vec<f64>) -> Result<Self> {
        Self::labelled(sets, probabilities, &Labels::Numbered)
    }

    /// As [`new`](Self::new), with errors that call states by the model's labels.
    pub fn for_model(model: &Model, probabilities: Vec<f64>) -> Result<Self> {
        Self::labelled(model.action_sets(), probabilities, model.state_labels())
    }

    fn labelled(sets: &ActionSets, mut probabilities: Vec<f64>, labels: &Labels) -> Result<Self> {
        sets.check_length("the policy", probabilities.len())?;
        for state in 0..sets.states() {
            let row = &mut probabilities[sets.pairs_of(state)];
            if row.iter().any(|&p| p != 0.0) {
                normalise(row, || format!("the policy in state {}", labels.short(state)))?;
            }
        }
        Ok(Self { sets: sets.clone(), probabilities: probabilities.into() })
    }

    /// The same policy, but uniform in the states that it leaves out.
    pub fn filled_uniformly(&self) -> Self {
        let mut probabilities = self.probabilities.to_vec();
        for state in (0..self.sets.states()).filter(|&state| !self.covers(state)) {
            let pairs = self.sets.pairs_of(state);
            probabilities[pairs.clone()].fill(1.0 / pairs.len() as f64);
        }
        Self { sets: self.sets.clone(), probabilities: probabilities.into() }
    }

    /// The states and actions that the policy is for.
    #[inline]
    pub fn action_sets(&self) -> &ActionSets {
        &self.sets
    }

    /// One probability for each pair.
    #[inline]
    pub fn probabilities(&self) -> &[f64] {
        &self.probabilities
    }

    /// The probabilities of a state's available actions.
    #[inline]
    pub fn row(&self, state: usize) -> &[f64] {
        &self.probabilities[self.sets.pairs_of(state)]
    }

    /// Whether the policy says what to do in a state.
    pub fn covers(&self, state: usize) -> bool {
        self.row(state).iter().any(|&p| p > 0.0)
    }

    /// π(action | state); 0 if the action is unavailable.
    pub fn probability(&self, state: usize, action: usize) -> f64 {
        self.sets.pair(state, action).map_or(0.0, |pair| self.probabilities[pair])
    }

    /// The first of a state's likeliest actions, unless the state is left out.
    pub fn action(&self, state: usize) -> Option<usize> {
        let likelier =
            |best, pair| if self.probabilities[pair] > self.probabilities[best] { pair } else { best };
        let pair = self.sets.pairs_of(state).reduce(likelier)?;
        (self.probabilities[pair] > 0.0).then(|| self.sets.action(pair))
    }
}

/// It follows the table, and learns nothing. In a state that is left out it acts uniformly.
impl Agent for PolicyTable {
    fn act(&mut self, &state: &usize, rng: &mut Stream) -> usize {
        let pairs = self.sets.pairs_of(state);
        let mut point = rng.unit();
        let mut chosen = pairs.start + (point * pairs.len() as f64) as usize;
        for pair in pairs.filter(|&pair| self.probabilities[pair] > 0.0) {
            chosen = pair;
            point -= self.probabilities[pair];
            if point < 0.0 {
                break;
            }
        }
        self.sets.action(chosen)
    }

    fn observe(&mut self, _: &Transition, _: &mut Stream) {}

    #[inline]
    fn admit(&mut self, &state: &usize) -> Result<()> {
        self.sets.check_state(state)
    }

    fn made_for(&self) -> Option<&ActionSets> {
        Some(&self.sets)
    }
}

#[derive(Deserialize)]
struct Stored {
    sets: ActionSets,
    probabilities: Vec<f64>,
}

impl TryFrom<Stored> for PolicyTable {
    type Error = Error;

    fn try_from(stored: Stored) -> Result<Self> {
        Self::new(&stored.sets, stored.probabilities)
    }
}
