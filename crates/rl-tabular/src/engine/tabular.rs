use std::borrow::Cow;

use rl_core::lanes::Clocks;
use rl_core::{
    ActionSets, Agent, Block, Counted, Discount, Error, Learner, Observer, QTable, Result, Simulator, Stream,
    Target, Transition,
};

use super::lanes::{self, Handover};
use super::rows::{Rows, Scratch, Widths};
use super::{Entries, Memory, Rule, StepDiscount, Tables, TabularStep};
use crate::Settings;

const MOST_TABLES: usize = 1_000;

/// A [`Rule`] as a learner. Alone it takes one transition at a time, and in a sweep it runs on lanes.
#[derive(Clone, Debug)]
pub struct Tabular<R, M = ()> {
    pub(crate) rule: R,
    pub(crate) memory: M,
    pub(crate) settings: Settings,
    /// The rule's one table. If it has several they are in `tables`, one after another, and this is their estimate.
    pub(super) q: QTable,
    pub(super) tables: Vec<f64>,
    /// Whether that estimate is up to date. It is until the rule writes a pair other than its step's.
    is_q_current: bool,
    /// As in [`Tables`].
    pub(crate) visits: Vec<f64>,
    pub(crate) updates: Vec<f64>,
    /// The steps and episodes so far.
    pub(super) clocks: Clocks<f64>,
    /// The next state, and the action that the last update chose in it.
    pub(super) next_action: Option<(usize, usize)>,
    widths: Widths,
    room: Vec<f64>,
}

impl<R: Rule> Tabular<R> {
    /// A learner that has seen nothing.
    pub fn with_rule(rule: R, sets: &ActionSets, settings: Settings) -> Result<Self> {
        Self::with_memory(rule, (), sets, settings)
    }
}

impl<R: Rule<M>, M: Memory<Wide<f64> = M>> Tabular<R, M> {
    /// A learner that has seen nothing, and whose runs each begin with this memory.
    pub fn with_memory(rule: R, memory: M, sets: &ActionSets, settings: Settings) -> Result<Self> {
        settings.check(sets)?;
        rule.check(sets, &settings.behaviour)?;
        let count = rule.tables();
        if !(1..=MOST_TABLES).contains(&count) {
            return Err(Error::OutOfRange {
                name: "the number of tables",
                value: count as f64,
                allowed: "from 1 to 1,000",
            });
        }
        let widths = Widths::of(sets, |state| sets.pairs_of(state).is_empty());
        let q = settings.initial_q(sets);
        let mut learner = Self {
            is_q_current: false,
            tables: q.values().repeat(if count > 1 { count } else { 0 }),
            q,
            visits: vec![0.0; sets.pairs()],
            updates: Vec::new(),
            clocks: Clocks::default(),
            next_action: None,
            room: vec![0.0; Scratch::<f64>::length(&widths, 0)],
            widths,
            rule,
            memory,
            settings,
        };
        learner.refresh_q();
        Ok(learner)
    }

    /// Works out the estimate from several tables, so that steps need not.
    pub(super) fn refresh_q(&mut self) {
        if self.rule.tables() > 1 {
            Entries::new(&self.tables, self.visits.len()).write_estimates(&self.rule, self.q.values_mut());
            self.is_q_current = true;
        }
    }

    /// What the run keeps besides its tables.
    pub fn memory(&self) -> &M {
        &self.memory
    }

    pub(crate) fn sets(&self) -> &ActionSets {
        self.q.action_sets()
    }

    #[inline(always)]
    fn borrow(&mut self) -> (&R, &mut M, Tables<'_, f64>, Rows<'_, f64>) {
        let count = self.rule.tables();
        let pairs = self.visits.len();
        let q = self.q.values_mut();
        let (values, estimates) = match count {
            1 => (q, None),
            _ => (&mut self.tables[..], self.is_q_current.then_some(q)),
        };
        let tables = Tables {
            values,
            estimates,
            visits: &self.visits,
            updates: &mut self.updates,
            count,
            pairs,
            span: pairs,
            offsets: &0,
            rotation: None,
            step_size: &self.settings.step_size,
            clocks: &self.clocks,
            changed: None,
        };
        let rows = Rows::new(
            Scratch::within(&mut self.room, &self.widths),
            &self.widths,
            0,
            false,
            &self.settings.behaviour,
        );
        (&self.rule, &mut self.memory, tables, rows)
    }

    /// Hands `work` a step, and returns the slot of a′ if that chose one.
    #[inline(always)]
    pub(crate) fn with_step(
        &mut self,
        taken: Taken,
        rng: &mut Stream,
        work: impl FnOnce(&R, &mut TabularStep<f64, R, M>),
    ) -> Option<u64> {
        let Taken { state, pair, reward, next_state, is_last } = taken;
        let terminated = next_state.is_none();
        let discount = StepDiscount { gamma: self.settings.discount.get(), terminated };
        let (rule, memory, tables, rows) = self.borrow();
        let mut step = TabularStep {
            state: state as u64,
            action: (pair - state) as u64,
            reward,
            discount,
            terminated,
            is_last,
            memory,
            tables,
            rule,
            rng,
            rows,
            indices: &pair,
            // The caller begins episodes and asks for actions.
            handover: Handover::new(next_state.unwrap_or(state) as u64, Some(true), None),
        };
        work(rule, &mut step);
        let chosen = step.handover.choice.map(|(slot, _)| slot);
        if step.tables.count > 1 {
            self.is_q_current = step.tables.estimates.is_some();
        }
        chosen
    }
}

/// A transition whose states go by their first pairs.
#[derive(Clone, Copy, Default)]
pub(crate) struct Taken {
    state: usize,
    pair: usize,
    reward: f64,
    next_state: Option<usize>,
    is_last: bool,
}

impl<R: Rule<M>, M: Memory<Wide<f64> = M>> Agent for Tabular<R, M> {
    #[inline(always)]
    fn act(&mut self, &state: &usize, rng: &mut Stream) -> usize {
        if let Some((_, action)) = self.next_action.take().filter(|&(expected, _)| expected == state) {
            return action;
        }
        let pairs = self.sets().pairs_of(state);
        assert!(!pairs.is_empty(), "state {state} has no actions");
        let (rule, memory, mut tables, mut rows) = self.borrow();
        rows.read(rule, &mut tables, memory, pairs.start as u64);
        rows.set_clocks(&tables, *tables.clocks);
        let slot = rows.choose(rule, &tables, rng.draw());
        self.sets().action(pairs.start + slot as usize)
    }

    #[inline(always)]
    fn observe(&mut self, transition: &Transition, rng: &mut Stream) {
        let sets = self.sets();
        let pair = transition.pair(sets);
        let state = sets.pairs_of(transition.state).start;
        let next_state = transition.bootstrap_state(sets).map(|state| sets.pairs_of(state).start);
        let is_last = transition.ending.is_some() || next_state.is_none();
        self.visits[pair] += 1.0;
        let chosen = self.with_step(
            Taken { state, pair, reward: transition.reward, next_state, is_last },
            rng,
            #[inline(always)]
            |rule, step| rule.update(step),
        );
        self.clocks.steps += 1.0;
        if is_last {
            self.clocks.episodes += 1.0;
        }
        self.next_action = match chosen.zip(next_state) {
            Some((slot, first_pair)) if !is_last => {
                Some((transition.next_state, self.sets().action(first_pair + slot as usize)))
            }
            _ => None,
        };
    }

    #[inline(always)]
    fn admit(&mut self, &state: &usize) -> Result<()> {
        self.sets().check_state(state)
    }

    fn made_for(&self) -> Option<&ActionSets> {
        Some(self.sets())
    }
}

impl<R: Rule<M>, M: Memory<Wide<f64> = M>> Learner for Tabular<R, M> {
    fn q(&self) -> Cow<'_, QTable> {
        let mut q = Cow::Borrowed(&self.q);
        if self.rule.tables() > 1 {
            let entries = Entries::new(&self.tables, self.visits.len());
            entries.write_estimates(&self.rule, q.to_mut().values_mut());
        }
        if let Some(pending) = M::pending::<f64>(&self.memory) {
            pending.add_to(0, 0, q.to_mut().values_mut());
        }
        if let Some(offset) = M::offset::<f64>(&self.memory) {
            q.to_mut().values_mut().iter_mut().for_each(|value| *value += offset);
        }
        q
    }

    fn discount(&self) -> Discount {
        self.settings.discount
    }

    fn target(&self) -> Target {
        self.rule.target(&self.settings.behaviour, &self.memory)
    }

    fn run_block(&self, block: &Block, simulator: &Simulator, observer: &mut dyn Observer) -> Result<()> {
        if self.sets() != simulator.model().action_sets() {
            return Err(Error::Mismatch("the learner"));
        }
        // Lanes begin from nothing, and have no exploring starts.
        match self
            .memory
            .bytes(self.sets().pairs())
            .filter(|_| self.clocks.steps == 0.0 && !block.plan.exploring_starts)
        {
            Some(memory_bytes) => lanes::run(self, memory_bytes, block, simulator, observer),
            None => block.run_each(&Counted::new(self.clone()), simulator, observer),
        }
    }
}
