use std::sync::Arc;

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArrayDyn};
use pyo3::prelude::*;
use rl_core::{Environment, Labels, ModelBuilder, Outcome, Stream};
use rl_io::NpzArrays;
use rl_lab::{Objective, Registry, SourceOptions};

use crate::input::{Argument, Keywords, copied};
use crate::work::Context;
use crate::{Error, raise};

type Numbers<'py> = Bound<'py, PyArray1<f64>>;
type Integers<'py> = Bound<'py, PyArray1<i64>>;

/// A finite model, and the name that it goes by.
#[pyclass(frozen, module = "qstar._native")]
pub struct Source {
    pub name: String,
    pub loaded: Arc<rl_lab::Source>,
}

impl Source {
    fn of(name: String, model: rl_core::Model) -> Self {
        Self { name, loaded: Arc::new(model.into()) }
    }
}

#[pymethods]
impl Source {
    #[staticmethod]
    fn load(py: Python, problem: Argument, mut keywords: Keywords, context: &Context) -> PyResult<Self> {
        let name = keywords.name(problem);
        let source = keywords.read(|options, folder| {
            Ok(SourceOptions { folder, ..SourceOptions::take(&name, &Registry::default(), options)? })
        })?;
        Ok(Self { name, loaded: Arc::new(context.run(py, move |_| source.load(None))?) })
    }

    #[staticmethod]
    fn from_arrays(
        transitions: PyReadonlyArrayDyn<f64>,
        rewards: PyReadonlyArrayDyn<f64>,
        keywords: Keywords,
        holds_costs: bool,
    ) -> PyResult<Self> {
        let arrays = NpzArrays {
            axes: keywords.read(|options, _| options.take::<SourceOptions>())?.axes,
            holds_costs,
            ..NpzArrays::default()
        };
        let model = rl_io::model_of_arrays(
            "the arrays".as_ref(),
            transitions.as_array(),
            copied(&rewards, "the rewards")?,
            &arrays,
        );
        Ok(Self::of("the model".into(), model.map_err(raise)?))
    }

    /// `places` are each outcome's state, action and next state. `labels` are those of states and actions, or their counts.
    #[staticmethod]
    fn from_outcomes(
        name: String,
        places: [PyReadonlyArray1<i64>; 3],
        numbers: [PyReadonlyArray1<f64>; 2],
        terminated: PyReadonlyArray1<bool>,
        sizes: [usize; 2],
        labels: [Option<Vec<String>>; 2],
    ) -> PyResult<Self> {
        let [states, actions, next] = places.each_ref().map(|list| list.as_array());
        let [chances, rewards] = numbers.each_ref().map(|list| list.as_array());
        let terminated = terminated.as_array();
        let mut builder = ModelBuilder::new();
        if [states.len(), actions.len(), next.len(), chances.len(), rewards.len()] != [terminated.len(); 5] {
            return Err(Error::new_err("the lists of outcomes differ in length"));
        }
        for row in 0..terminated.len() {
            let checked = |kind, index: i64, count: usize| {
                usize::try_from(index).ok().filter(|&index| index < count).ok_or_else(|| {
                    Error::new_err(format!("there is no {kind} {index}: there are {count}, numbered from 0"))
                })
            };
            let outcome = Outcome {
                next_state: checked("state", next[row], sizes[0])?,
                probability: chances[row],
                reward: rewards[row],
                terminated: terminated[row],
            };
            builder.add(
                checked("state", states[row], sizes[0])?,
                checked("action", actions[row], sizes[1])?,
                outcome,
            );
        }
        let [state_labels, action_labels] =
            labels.map(|names| names.map_or(Labels::Numbered, Labels::from_iter));
        builder.sized(sizes[0], sizes[1]).state_labels(state_labels).action_labels(action_labels);
        Ok(Self::of(name, builder.build().map_err(raise)?))
    }

    /// From compressed rows, one for each state and action. A pair whose reward is `barred` is unavailable.
    #[staticmethod]
    fn from_rows(
        firsts: PyReadonlyArray1<i64>,
        next: PyReadonlyArray1<i32>,
        chances: PyReadonlyArray1<f64>,
        rewards: PyReadonlyArray2<f64>,
        barred: f64,
    ) -> PyResult<Self> {
        let firsts = firsts.as_slice()?;
        let next = next.as_slice()?;
        let chances = chances.as_slice()?;
        let rewards = rewards.as_array();
        let mut builder = ModelBuilder::new();
        let damaged = || Error::new_err("the sparse matrix points outside itself");
        for (((state, action), &reward), &[first, end]) in rewards.indexed_iter().zip(firsts.array_windows())
        {
            let row = first as usize..end as usize;
            let (next, chances) = next.get(row.clone()).zip(chances.get(row)).ok_or_else(damaged)?;
            for (&next_state, &probability) in next.iter().zip(chances) {
                if next_state as usize >= rewards.nrows() {
                    return Err(damaged());
                } else if probability != 0.0 && reward != barred {
                    let outcome = Outcome::to(next_state as usize).with_probability(probability);
                    builder.add(state, action, outcome.with_reward(reward));
                }
            }
        }
        builder.sized(rewards.nrows(), rewards.ncols());
        Ok(Self::of("the model".into(), builder.build().map_err(raise)?))
    }

    /// The same model, starting in each state with a probability.
    fn with_start(&self, start: PyReadonlyArray1<f64>) -> PyResult<Self> {
        let mut loaded = rl_lab::Source::clone(&self.loaded);
        loaded.model =
            loaded.model.with_start(start.as_array().iter().copied().enumerate()).map_err(raise)?;
        Ok(Self { name: self.name.clone(), loaded: Arc::new(loaded) })
    }

    fn with_labels(&self, labels: [Option<Vec<String>>; 2]) -> PyResult<Self> {
        let [states, actions] = labels.map(|names| names.map_or(Labels::Numbered, Labels::from_iter));
        let mut loaded = rl_lab::Source::clone(&self.loaded);
        loaded.model = loaded.model.with_labels(states, actions).map_err(raise)?;
        Ok(Self { name: self.name.clone(), loaded: Arc::new(loaded) })
    }

    /// The same model, whose rewards are costs.
    fn of_costs(&self) -> Self {
        let mut loaded = rl_lab::Source::clone(&self.loaded);
        loaded.holds_costs = true;
        Self { name: self.name.clone(), loaded: Arc::new(loaded) }
    }

    #[getter]
    fn holds_costs(&self) -> bool {
        self.loaded.holds_costs
    }

    #[getter]
    fn name(&self) -> &str {
        &self.name
    }

    #[getter]
    fn sizes(&self) -> (usize, usize) {
        (self.loaded.model.states(), self.loaded.model.actions())
    }

    fn labels(&self) -> [Option<Vec<String>>; 2] {
        [self.loaded.model.state_labels(), self.loaded.model.action_labels()].map(names)
    }

    /// Each state's probability of being the start, unless that is the default.
    fn start<'py>(&self, py: Python<'py>) -> Option<Numbers<'py>> {
        let model = &self.loaded.model;
        let mut start = vec![0.0; self.loaded.model.states()];
        model.start().iter().for_each(|&(state, share)| start[state] += share);
        model.has_own_start().then(|| start.into_pyarray(py))
    }

    /// What `from_outcomes` takes.
    fn outcomes<'py>(
        &self,
        py: Python<'py>,
    ) -> ([Integers<'py>; 3], [Numbers<'py>; 2], Bound<'py, PyArray1<bool>>) {
        let model = &self.loaded.model;
        let sets = self.loaded.model.action_sets();
        let mut places: [Vec<i64>; 3] = Default::default();
        let mut numbers: [Vec<f64>; 2] = Default::default();
        let mut terminated = Vec::new();
        for (state, pair) in
            (0..sets.states()).flat_map(|state| sets.pairs_of(state).map(move |pair| (state, pair)))
        {
            for outcome in model.outcomes(pair) {
                places
                    .iter_mut()
                    .zip([state, sets.action(pair), outcome.next_state])
                    .for_each(|(list, place)| list.push(place as i64));
                numbers
                    .iter_mut()
                    .zip([outcome.probability, outcome.reward])
                    .for_each(|(list, number)| list.push(number));
                terminated.push(outcome.terminated);
            }
        }
        (
            places.map(|list| list.into_pyarray(py)),
            numbers.map(|list| list.into_pyarray(py)),
            terminated.into_pyarray(py),
        )
    }
}

/// `None` if they go by number.
pub fn names(labels: &Labels) -> Option<Vec<String>> {
    if let Labels::Named(names) = labels { Some(names.to_vec()) } else { None }
}

/// Samples a model, one step at a time.
#[pyclass(module = "qstar._native")]
pub struct Simulator {
    simulator: rl_core::Simulator,
    rng: Stream,
    state: usize,
}

#[pymethods]
impl Simulator {
    #[new]
    fn new(source: &Source) -> PyResult<Self> {
        let rl_lab::Source { model, holds_costs, .. } = &*source.loaded;
        let model = Objective::new(*holds_costs).signed(model.clone());
        let mut simulator = model.simulator().map_err(raise)?;
        let mut rng = Stream::new(0);
        Ok(Self { state: simulator.reset(&mut rng), simulator, rng })
    }

    fn reset(&mut self, seed: u64) -> usize {
        self.rng = Stream::new(seed);
        self.state = self.simulator.reset(&mut self.rng);
        self.state
    }

    /// The next state, the reward and whether it terminated; `None` if the action is not available.
    fn step(&mut self, action: usize) -> Option<(usize, f64, bool)> {
        self.simulator.model().action_sets().pair(self.state, action)?;
        let step = self.simulator.step(action, &mut self.rng);
        self.state = step.next_state;
        Some((step.next_state, step.reward, step.terminated))
    }

    fn available(&self) -> Vec<usize> {
        self.simulator.model().action_sets().actions_of(self.state).collect()
    }
}
