//! The table, counts and behaviour of the learners that are not rules. A rule is stored in this form too.

use rl_core::lanes::{Clocks, Lanes, Row};
use rl_core::{ActionSets, QTable, Result, Schedule, Stream, Transition};
use serde::{Deserialize, Serialize};

use crate::Settings;

/// What schedules count.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Counts {
    pub steps: u64,
    pub episodes: u64,
    /// The updates of each entry of the learner's tables.
    pub updates: Vec<u64>,
    pub state_visits: Vec<u64>,
}

impl Counts {
    pub fn new(states: usize, entries: usize) -> Self {
        Self { steps: 0, episodes: 0, updates: vec![0; entries], state_visits: vec![0; states] }
    }

    /// Counts an update, and returns its step size.
    #[inline(always)]
    pub fn update(&mut self, step_size: &Schedule, entry: usize) -> f64 {
        self.updates[entry] += 1;
        step_size.at(self.clocks(self.updates[entry] - 1))
    }

    /// Counts a step.
    #[inline]
    pub fn step(&mut self, transition: &Transition) {
        self.state_visits[transition.state] += 1;
        self.steps += 1;
        self.episodes += u64::from(transition.ending.is_some());
    }

    /// What a policy's schedule reads in a state.
    #[inline]
    pub fn in_state(&self, state: usize) -> Clocks<f64> {
        self.clocks(self.state_visits[state])
    }

    #[inline]
    fn clocks(&self, visits: u64) -> Clocks<f64> {
        Clocks {
            steps: f64::from_int(self.steps),
            episodes: f64::from_int(self.episodes),
            visits: f64::from_int(visits),
        }
    }
}

/// A Q table, with all that is needed to act on it and to update it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Table {
    pub settings: Settings,
    pub q: QTable,
    pub counts: Counts,
}

impl Table {
    pub fn new(sets: &ActionSets, settings: Settings) -> Result<Self> {
        settings.check(sets)?;
        Ok(Self { q: settings.initial_q(sets), counts: Counts::new(sets.states(), sets.pairs()), settings })
    }

    #[inline]
    pub fn sets(&self) -> &ActionSets {
        self.q.action_sets()
    }

    #[inline(always)]
    pub fn row(&self, state: usize) -> Row<'_> {
        let pairs = self.sets().pairs_of(state);
        assert!(!pairs.is_empty(), "state {state} has no actions");
        Row::new(&self.q.values()[pairs.clone()], None, pairs.start as u64)
    }

    /// The behaviour's choice in a state.
    #[inline(always)]
    pub fn act(&self, state: usize, rng: &mut Stream) -> usize {
        let row = &self.row(state);
        let behaviour = &self.settings.behaviour;
        let slot = behaviour.choose(behaviour.parameter(self.counts.in_state(state)), row, rng.draw());
        self.sets().action((row.first_pair + slot) as usize)
    }

    /// Learns from a step just taken, valuing the next state with `value`.
    #[inline(always)]
    pub fn learn(&mut self, transition: &Transition, value: impl FnOnce(usize, &Row) -> f64) {
        let bootstrap =
            transition.bootstrap_state(self.sets()).map_or(0.0, |next| value(next, &self.row(next)));
        self.update(transition.pair(self.sets()), transition.reward, bootstrap);
        self.counts.step(transition);
    }

    /// Q ← Q + α (r + γ · bootstrap − Q).
    #[inline(always)]
    pub fn update(&mut self, pair: usize, reward: f64, bootstrap: f64) {
        let alpha = self.counts.update(&self.settings.step_size, pair);
        let q = &mut self.q.values_mut()[pair];
        *q += alpha * (reward + bootstrap * self.settings.discount.get() - *q);
    }
}

/// Implements `Agent` and `Learner` for a type whose field `table` holds its estimate, and whose `learn` takes a step.
macro_rules! table_learner {
    ($name:ty, |$learner:pat_param| $target:expr) => {
        impl rl_core::Agent for $name {
            #[inline]
            fn act(&mut self, &state: &usize, rng: &mut Stream) -> usize {
                self.table.act(state, rng)
            }

            #[inline]
            fn observe(&mut self, transition: &Transition, rng: &mut Stream) {
                self.learn(transition, rng);
            }

            #[inline]
            fn admit(&mut self, &state: &usize) -> Result<()> {
                self.table.sets().check_state(state)
            }

            fn made_for(&self) -> Option<&ActionSets> {
                Some(self.table.sets())
            }
        }

        impl rl_core::Learner for $name {
            fn q(&self) -> std::borrow::Cow<'_, rl_core::QTable> {
                std::borrow::Cow::Borrowed(&self.table.q)
            }

            fn discount(&self) -> rl_core::Discount {
                self.table.settings.discount
            }

            fn target(&self) -> rl_core::Target {
                let $learner = self;
                $target
            }
        }
    };
}
pub(crate) use table_learner;
