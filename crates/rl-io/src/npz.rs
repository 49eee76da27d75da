//! Models from NumPy's `.npz` archives of dense arrays.

use std::path::Path;

use ndarray::{ArrayD, ArrayViewD, Axis, Ix3};
use rl_core::{Model, ModelBuilder, Outcome};

use crate::{Error, Input, Result, require_memory};

/// The names that other tools give each array, in lower case. QuantEcon calls its transitions Q.
const TRANSITION_NAMES: &[&str] = &["p", "t", "q", "tx_mat", "transitions", "transition", "probabilities"];
const REWARD_NAMES: &[&str] = &["r", "r_mat", "rewards", "reward"];
const START_NAMES: &[&str] = &["d_0", "start", "initial"];

/// What building a model takes, with room for its lists to double.
const BYTES_PER_TRANSITION: f64 = 24.0;

/// Which arrays of an archive make the model. What is left `None` is found by its usual names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NpzArrays {
    /// The probabilities, with three axes.
    pub transitions: Option<String>,
    /// The rewards: shaped like the probabilities, or states × actions, or one for each state.
    pub rewards: Option<String>,
    /// The probability of starting in each state, which may be absent.
    pub start: Option<String>,
    /// Needed only when there are as many actions as states.
    pub axes: Option<Axes>,
    /// Whether the rewards are costs, so that +∞ marks an unavailable pair as −∞ does. They keep their sign.
    pub holds_costs: bool,
}

/// The order of the axes of the probabilities.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axes {
    /// State, action, next state, as in QuantEcon.
    StateFirst,
    /// Action, state, next state, as in MDPtoolbox.
    ActionFirst,
}

/// Reads a model. A pair is unavailable if its probabilities are all 0 or its reward is −∞.
pub fn read_npz(input: impl Into<Input>, arrays: &NpzArrays) -> Result<Model> {
    let input = input.into();
    let path = input.name();
    let refuse = |reason: String| Error::in_file(path, reason);
    let mut archive = input.archive()?;
    let mut required = |given, usual, option| {
        let found = archive.take(given, usual, option)?;
        found.ok_or_else(|| {
            format!("name the array of {option} with --{option}; it holds {}", archive.names.join(", "))
        })
    };
    let transitions = required(&arrays.transitions, TRANSITION_NAMES, "transitions").map_err(refuse)?;
    let rewards = required(&arrays.rewards, REWARD_NAMES, "rewards").map_err(refuse)?;
    let start = archive.take(&arrays.start, START_NAMES, "start-array").map_err(refuse)?;

    let model = model_of_arrays(path, transitions.view(), rewards, arrays)?;
    let states = model.states();
    match start {
        None => Ok(model),
        Some(start) if start.shape() == [states] => {
            model.with_start(start.into_iter().enumerate()).map_err(Error::in_content(path))
        }
        Some(start) => {
            Err(refuse(format!("the start has the shape {:?}, where [{states}] is needed", start.shape())))
        }
    }
}

/// The model of dense arrays that are already in memory. `path` is only their name.
pub fn model_of_arrays(
    path: &Path,
    transitions: ArrayViewD<f64>,
    mut rewards: ArrayD<f64>,
    arrays: &NpzArrays,
) -> Result<Model> {
    let refuse = |reason: String| Error::in_file(path, reason);
    let shape = transitions.shape().to_vec();
    let misshapen =
        || refuse(format!("the transitions have the shape {shape:?}; they must be S × A × S, or A × S × S"));
    let mut transitions = transitions.into_dimensionality::<Ix3>().map_err(|_| misshapen())?;
    let axes = match (arrays.axes, shape[0] == shape[2], shape[1] == shape[2]) {
        (Some(axes), ..) => axes,
        (None, true, true) if shape[0] > 1 => {
            let advice = "pass --axes sas (state first, as in QuantEcon) or --axes ass (action first, as in MDPtoolbox)";
            return Err(refuse(format!(
                "the shape {shape:?} does not show which axis is the action; {advice}"
            )));
        }
        (None, true, _) => Axes::StateFirst,
        (None, false, true) => Axes::ActionFirst,
        (None, false, false) => return Err(misshapen()),
    };
    if axes == Axes::ActionFirst {
        transitions.swap_axes(0, 1);
    }
    let (states, actions, _) = transitions.dim();
    // Counted only if it matters, since a dense array is mostly zeros.
    if require_memory(BYTES_PER_TRANSITION * transitions.len() as f64, "").is_err() {
        let mut count = 0.0;
        for by_action in transitions.outer_iter() {
            count += by_action.iter().filter(|&&probability| probability != 0.0).count() as f64;
            require_memory(BYTES_PER_TRANSITION * count, "a model of these arrays")?;
        }
    }
    let are_by_state = rewards.shape() == [states];
    match *rewards.shape() {
        [_, _, _] if axes == Axes::ActionFirst => rewards.swap_axes(0, 1),
        [rows, columns] if (rows, columns) == (actions, states) && states != actions => {
            rewards.swap_axes(0, 1)
        }
        [length] if length == states => {
            let by_state = rewards.insert_axis(Axis(1));
            rewards = ArrayD::from_shape_fn(vec![states, actions], |index| by_state[[index[0], 0]]);
        }
        _ => {}
    }

    if arrays.holds_costs {
        rewards.mapv_inplace(|cost| if cost == f64::INFINITY { f64::NEG_INFINITY } else { cost });
    }

    let model = Model::from_arrays(transitions.view(), rewards.view()).map_err(Error::in_content(path))?;
    // A reward for a transition that cannot happen means nothing, but one for a state or a pair was meant.
    let ends =
        (0..states).filter(|&state| rewards.ndim() == 2 && model.action_sets().pairs_of(state).is_empty());
    let paid = |state| {
        rewards.index_axis(Axis(0), state).iter().copied().find(|reward| reward.is_finite() && *reward != 0.0)
    };
    let paid_ends = Vec::from_iter(ends.filter_map(|state| Some((state, paid(state)?))));
    match paid_ends.first() {
        None => Ok(model),
        Some(_) if are_by_state => paying_at_ends(&model, &paid_ends).map_err(Error::in_content(path)),
        Some((state, reward)) => Err(refuse(format!(
            "state {state} has the reward {reward} and no transitions; set its rewards to 0 if it is an end, or give it a transition to one"
        ))),
    }
}

/// The same model, where each of some ends pays its reward once. Any action collects it.
fn paying_at_ends(model: &Model, ends: &[(usize, f64)]) -> rl_core::Result<Model> {
    let sets = model.action_sets();
    let mut builder = ModelBuilder::new();
    builder.sized(model.states(), model.actions());
    for pair in 0..sets.pairs() {
        for outcome in model.outcomes(pair) {
            // Arrays end an episode only by reaching an end, and the builder finds those that remain.
            builder.add(sets.state(pair), sets.action(pair), Outcome { terminated: false, ..outcome });
        }
    }
    for &(state, reward) in ends {
        (0..model.actions()).for_each(|action| {
            _ = builder.add(state, action, Outcome::to(state).with_reward(reward).ending())
        });
    }
    builder.build()
}
