//! Learning in an environment that is Python code. It runs on the caller's thread, which the environment may need.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use pyo3::call::PyCallArgs;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyString;
use rl_core::{Ending, Live, Stream};
use rl_lab::{Observed, Spaces};
use rl_report::{html, summary};

use crate::input::Keywords;
use crate::jobs::{Problem, learn_options};
use crate::parts::Parts;
use crate::raise;
use crate::work::Context;

/// How many steps pass between reports of progress.
const REPORT_EVERY: u64 = 1_024;

/// A `qstar._live.Adapter`.
struct Adapter<'a, 'py> {
    object: &'a Bound<'py, PyAny>,
    context: &'a Context,
    share: &'a AtomicU64,
    steps: u64,
    /// The seed of a run that has yet to begin its first episode.
    seed: Option<u64>,
    raised: Option<PyErr>,
}

/// A state's number, its numbers, and the actions that any mask allows.
type Observation = (usize, Vec<f64>, Option<Vec<usize>>);

impl<'py> Adapter<'_, 'py> {
    /// An exception stops the runs, and is kept to be raised again.
    fn call<T>(
        &mut self,
        method: &Bound<'py, PyString>,
        arguments: impl PyCallArgs<'py>,
    ) -> rl_core::Result<T>
    where
        T: for<'a> FromPyObject<'a, 'py, Error = PyErr>,
    {
        self.steps += 1;
        let called = || {
            if self.steps.is_multiple_of(REPORT_EVERY) {
                self.context.report(method.py(), f64::from_bits(self.share.load(Ordering::Relaxed)))?;
            }
            self.object.call_method1(method, arguments)?.extract()
        };
        called().map_err(|raised| {
            self.raised = Some(raised);
            rl_core::Error::Interrupted
        })
    }
}

impl Live for Adapter<'_, '_> {
    type State = Observed;

    fn begin(&mut self, _: bool, _: &mut Stream) -> rl_core::Result<Observed> {
        let seed = self.seed.take();
        let (index, numbers, allowed): Observation =
            self.call(intern!(self.object.py(), "reset"), (seed,))?;
        Ok(Observed::new(index, &numbers, allowed))
    }

    fn take_action(
        &mut self,
        action: usize,
        _: &mut Stream,
    ) -> rl_core::Result<(Observed, f64, Option<Ending>)> {
        let ((index, numbers, allowed), reward, terminated, truncated): (Observation, f64, bool, bool) =
            self.call(intern!(self.object.py(), "step"), (action,))?;
        let ending =
            if terminated { Some(Ending::Terminated) } else { truncated.then_some(Ending::Truncated) };
        Ok((Observed::new(index, &numbers, allowed), reward, ending))
    }

    fn seeded(&mut self, seed: u64) -> Stream {
        // Many environments hand their seed to NumPy's older generator, which takes 32 bits.
        self.seed = Some(u64::from(seed as u32 ^ (seed >> 32) as u32));
        // A model from `to_gymnasium` draws from the stream of `seed` itself, which the learner must not share.
        Stream::new(!seed)
    }
}

/// Learns in the first adapter, and tries greedy policies in the second.
#[pyfunction]
pub fn learn_live(
    adapters: [Bound<PyAny>; 2],
    keywords: Keywords,
    command: String,
    context: &Context,
) -> PyResult<Parts> {
    let (name, states, bounds, actions, has_masks): (String, _, Vec<(f64, f64)>, Vec<i64>, _) =
        adapters[0].getattr("spaces")?.extract()?;
    let (problem, mut options) = Problem::Named(name).options(keywords, learn_options)?;
    options.has_no_copy = adapters[0].is(&adapters[1]);
    let spaces = Spaces {
        states,
        ranges: bounds.into_iter().map(|(low, high)| low..=high).collect(),
        columns: Vec::new(),
        actions: actions.iter().map(i64::to_string).collect(),
        has_masks,
    };
    let share = &AtomicU64::new(0);
    let [mut environment, mut trial] = adapters.each_ref().map(|object| Adapter {
        object,
        context,
        share,
        steps: 0,
        seed: None,
        raised: None,
    });
    let learned = rl_lab::learn_live([&mut environment, &mut trial], spaces, &problem, &options, &|done| {
        share.store(done.to_bits(), Ordering::Relaxed);
        ControlFlow::Continue(())
    });
    let learned = Arc::new(
        learned.map_err(|error| environment.raised.or(trial.raised).unwrap_or_else(|| raise(error)))?,
    );
    Ok(Parts::of(&learned)
        .findings(&learned, |learned| &learned.findings)
        .text("summary", &learned, |learned| summary::learned(learned, None))
        .report(&learned, move |learned| html::learned(learned, &command)))
}
