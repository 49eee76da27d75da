use rl_core::lanes::{Aligned, Clocks, Int, Lanes, Mask};
use rl_core::{Counted, QTable, Schedule, Stream, Tally};

use crate::engine::rows::{Scratch, Widths};
use crate::engine::{Entries, Memory, Rule, Tables};

/// Where the run in each lane of a vector stands.
#[derive(Clone, Copy)]
pub(super) struct Runs<L: Lanes> {
    pub tally: Tally<L>,
    /// How much of its budget each lane spends before `Stepper::advance` returns.
    pub goals: L,
    pub rng: Stream<L::Int>,
    pub state: L::Int,
    /// The slot of the action about to be taken.
    pub action: L::Int,
    /// 1 where the lane is between episodes, so that `state` and `action` mean nothing.
    pub waiting: L::Int,
    /// Whether [`Storage::room`] holds the estimates of `state`.
    pub keeps_row: bool,
    pub sampled: Sampled<L>,
}

/// A step that has been taken, and not yet learned from.
#[derive(Clone, Copy)]
pub(super) struct Sampled<L: Lanes> {
    pub next_state: L::Int,
    pub reward: L,
    pub terminated: L::Mask,
    /// Where the plan cut the episode short. It is set only at a deadline.
    pub cut: L::Mask,
    /// The steps and episodes before it.
    pub clocks: Clocks<L>,
    pub indices: L::Indices,
}

impl<L: Lanes> Runs<L> {
    pub fn new() -> Self {
        let zero = L::Int::splat(0);
        Self {
            tally: Tally::default(),
            goals: L::splat(0.0),
            rng: Stream::splat(Stream::new(0)),
            state: zero,
            action: zero,
            waiting: Int::splat(1),
            keeps_row: false,
            sampled: Sampled {
                next_state: zero,
                reward: L::splat(0.0),
                terminated: Mask::splat(false),
                cut: Mask::splat(false),
                clocks: Clocks { steps: L::splat(0.0), episodes: L::splat(0.0), visits: L::splat(0.0) },
                indices: L::indices(zero, 1),
            },
        }
    }

    /// Whether some lane has finished as many episodes as its goal.
    #[inline(always)]
    pub fn has_finished_episodes(&self) -> bool {
        self.goals.at_most(self.tally.episodes).any()
    }

    /// Begins a new run in one lane.
    pub fn reset_lane(&mut self, lane: usize, seed: u64) {
        self.tally.clear_lane(lane);
        self.rng.set_lane(lane, Stream::new(seed));
        self.waiting.set_lane(lane, 1);
    }
}

/// All that the runs of a vector have learned.
pub(super) struct Storage<L: Lanes, M: Memory> {
    values: Aligned<f64>,
    visits: Aligned<f64>,
    updates: Vec<f64>,
    memory: M::Wide<L>,
    /// For the rows of a state.
    room: Vec<L>,
    pairs: usize,
    /// How far apart the lanes' entries are, and where each lane's begin.
    stride: usize,
    offsets: L::Int,
}

impl<L: Lanes, M: Memory> Storage<L, M> {
    pub fn new(tables: usize, memory: &M, pairs: usize, widths: &Widths) -> Self {
        // An odd number of cache lines, so that the lanes' rows for one state do not evict each other.
        let stride = (pairs.div_ceil(8) | 1) * 8;
        // Rows are read whole, four entries at a time, even at the very end.
        let length = |tables| tables * L::COUNT * stride + widths.widest + 8;
        Self {
            values: Aligned::new(length(tables)),
            visits: Aligned::new(length(1)),
            updates: Vec::new(),
            memory: memory.widen(stride),
            room: vec![L::splat(0.0); Scratch::<L>::length(widths, tables + usize::from(M::IS_LAZY))],
            pairs,
            stride,
            offsets: L::spaced(stride),
        }
    }

    /// The length of a table.
    #[inline(always)]
    fn span(&self) -> usize {
        L::COUNT * self.stride
    }

    #[inline(always)]
    pub fn view(&mut self) -> StorageView<'_, L, M> {
        let span = self.span();
        let Self { values, visits, updates, memory, room, pairs, offsets, .. } = self;
        StorageView { values, visits, updates, memory, room, pairs: *pairs, span, offsets: *offsets }
    }

    /// Readies one lane for a new run, with every table at `initial`.
    pub fn reset_lane(&mut self, lane: usize, memory: &M, initial: &[f64]) {
        let span = self.span();
        let entries = lane * self.stride..lane * self.stride + self.pairs;
        for table in self.values.chunks_exact_mut(span) {
            table[entries.clone()].copy_from_slice(initial);
        }
        for counts in self.visits.chunks_exact_mut(span).chain(self.updates.chunks_exact_mut(span)) {
            counts[entries.clone()].fill(0.0);
        }
        memory.reset_lane(&mut self.memory, lane);
    }

    /// One lane's estimate, and how often it took each pair.
    pub fn copy_out(&self, lane: usize, rule: &impl Rule<M>, into: &mut Counted<QTable>) {
        let first = lane * self.stride;
        let q = into.inner.values_mut();
        Entries::new(&self.values[first..], self.span()).write_estimates(rule, q);
        if let Some(pending) = M::pending(&self.memory) {
            pending.add_to(lane, first, q);
        }
        if let Some(offset) = M::offset::<L>(&self.memory) {
            q.iter_mut().for_each(|value| *value += offset.lane(lane));
        }
        into.visits
            .iter_mut()
            .zip(&self.visits[first..])
            .for_each(|(count, visits)| *count = visits.whole_part());
    }
}

/// A [`Storage`] as plain slices, which a hot loop can keep in registers.
pub(super) struct StorageView<'a, L: Lanes, M: Memory> {
    values: &'a mut [f64],
    pub visits: &'a mut [f64],
    updates: &'a mut Vec<f64>,
    memory: &'a mut M::Wide<L>,
    room: &'a mut [L],
    pairs: usize,
    pub span: usize,
    pub offsets: L::Int,
}

impl<L: Lanes, M: Memory> StorageView<'_, L, M> {
    #[inline(always)]
    pub fn borrow<'a>(
        &'a mut self,
        count: usize,
        step_size: &'a Schedule,
        clocks: &'a Clocks<L>,
    ) -> (Tables<'a, L>, &'a mut M::Wide<L>, &'a mut [L]) {
        let tables = Tables {
            values: self.values,
            estimates: None,
            visits: self.visits,
            updates: self.updates,
            count,
            pairs: self.pairs,
            span: self.span,
            offsets: &self.offsets,
            rotation: None,
            step_size,
            clocks,
            changed: None,
        };
        (tables, self.memory, self.room)
    }
}
