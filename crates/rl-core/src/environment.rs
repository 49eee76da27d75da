use serde::{Deserialize, Serialize};

use crate::{ActionSets, Result, Stream};

/// A problem that can be sampled, one step at a time.
///
/// Tabular learners need `State = usize`. Draw all randomness from `rng`, so that a run is a
/// function of its seed. Time limits belong to the [`Plan`](crate::Plan).
pub trait Environment {
    /// What the agent sees.
    type State: Clone;

    /// Begins an episode.
    fn reset(&mut self, rng: &mut Stream) -> Self::State;

    /// Takes an available action in the present state.
    fn step(&mut self, action: usize, rng: &mut Stream) -> Step<Self::State>;

    /// Begins an episode somewhere that helps exploration, if the environment can.
    fn restart(&mut self, rng: &mut Stream) -> Self::State {
        self.reset(rng)
    }

    /// A uniformly random action of the present state, for exploring starts. With `None`, the agent chooses.
    fn random_action(&self, _rng: &mut Stream) -> Option<usize> {
        None
    }

    /// Each state's actions, if they can be listed. [`train`](crate::train) checks the agent against them.
    fn action_sets(&self) -> Option<&ActionSets> {
        None
    }
}

/// An environment that may fail, cut its own episodes short or have a generator of its own, as one that is
/// outside the program does. Every [`Environment`] is one already.
pub trait Live {
    /// What the agent sees.
    type State: Clone;

    /// Begins an episode: if it `jumps`, somewhere that helps exploration.
    fn begin(&mut self, jumps: bool, rng: &mut Stream) -> Result<Self::State>;

    /// Takes an action, and returns where it led, what it paid, and why the episode stopped if it did.
    fn take_action(&mut self, action: usize, rng: &mut Stream) -> Result<(Self::State, f64, Option<Ending>)>;

    /// Seeds any generator of its own for a run, and returns the run's stream.
    fn seeded(&mut self, seed: u64) -> Stream {
        Stream::new(seed)
    }

    /// See [`Environment::random_action`].
    fn exploring_action(&self, _rng: &mut Stream) -> Option<usize> {
        None
    }

    /// See [`Environment::action_sets`].
    fn available(&self) -> Option<&ActionSets> {
        None
    }
}

impl<E: Environment> Live for E {
    type State = E::State;

    #[inline(always)]
    fn begin(&mut self, jumps: bool, rng: &mut Stream) -> Result<E::State> {
        Ok(if jumps { self.restart(rng) } else { self.reset(rng) })
    }

    #[inline(always)]
    fn take_action(&mut self, action: usize, rng: &mut Stream) -> Result<(E::State, f64, Option<Ending>)> {
        let Step { next_state, reward, terminated } = self.step(action, rng);
        Ok((next_state, reward, terminated.then_some(Ending::Terminated)))
    }

    fn exploring_action(&self, rng: &mut Stream) -> Option<usize> {
        self.random_action(rng)
    }

    fn available(&self) -> Option<&ActionSets> {
        self.action_sets()
    }
}

/// A state, as a learner with features sees it.
pub trait Observation: Clone + PartialEq + Send + Sync {
    /// Its number in the problem's [`ActionSets`](crate::ActionSets). States that have no number
    /// share [one set](crate::ActionSets::shared), which is numbered 0.
    #[inline]
    fn number(&self) -> usize {
        0
    }
}

impl Observation for usize {
    #[inline]
    fn number(&self) -> usize {
        *self
    }
}

impl<const N: usize> Observation for [f64; N] {}

impl Observation for Vec<f64> {}

/// What followed an action.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step<S = usize> {
    /// Where it led.
    pub next_state: S,
    /// What it paid.
    pub reward: f64,
    /// Whether it ended the episode, so that nothing more can be earned.
    pub terminated: bool,
}

/// Why an episode stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    /// The problem ended. There is nothing to bootstrap from.
    Terminated,
    /// A time limit or a restart cut it short. The next state still has its value.
    Truncated,
}

/// One step of experience.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Transition<S = usize> {
    /// Where the agent was.
    pub state: S,
    /// What it did.
    pub action: usize,
    /// What it earned.
    pub reward: f64,
    /// Where it came to.
    pub next_state: S,
    /// Why the episode stopped here, if it did.
    pub ending: Option<Ending>,
}

impl<S> Transition<S> {
    /// Whether nothing more can be earned after this step.
    #[inline]
    pub fn is_terminated(&self) -> bool {
        self.ending == Some(Ending::Terminated)
    }
}

impl Transition {
    /// The number of the pair that it took.
    ///
    /// # Panics
    /// If the action is not available in the state.
    #[inline(always)]
    pub fn pair(&self, sets: &ActionSets) -> usize {
        let Self { state, action, .. } = *self;
        sets.pair(state, action)
            .unwrap_or_else(|| panic!("action {action} is not available in state {state}"))
    }

    /// The state to bootstrap from, if any. One without actions is an end, whether or not the environment says so.
    #[inline(always)]
    pub fn bootstrap_state(&self, sets: &ActionSets) -> Option<usize> {
        (!self.is_terminated() && !sets.pairs_of(self.next_state).is_empty()).then_some(self.next_state)
    }
}
