use rl_core::Schedule;
use rl_core::lanes::{Clocks, Int, Lanes, Mask};

use super::{Entries, Memory, Rule};

/// Every pair's values and counts, in each lane, for a rule that changes more than the step's own pair.
///
/// In memory each table holds all the lanes' entries, and the next table follows it.
pub struct Tables<'a, L: Lanes> {
    pub(super) values: &'a mut [f64],
    /// Every pair's estimate from several tables, if a lone run keeps them and they are up to date.
    pub(super) estimates: Option<&'a mut [f64]>,
    /// How often each pair has been taken.
    pub(super) visits: &'a [f64],
    /// How often each value has been [learned](Self::learn). It is empty until a step size needs that.
    pub(super) updates: &'a mut Vec<f64>,
    pub(super) count: usize,
    pub(super) pairs: usize,
    /// The length of a table, and where each lane's entries begin in it.
    pub(super) span: usize,
    pub(super) offsets: &'a L::Int,
    /// Where each lane's table 0 begins, if this step has [shuffled](super::TabularStep::shuffle_tables) them.
    pub(super) rotation: Option<L::Int>,
    pub(super) step_size: &'a Schedule,
    /// The steps and episodes before the present step.
    pub(super) clocks: &'a Clocks<L>,
    /// The lanes that have been written through these methods since a row was last read, if any may have been.
    pub(super) changed: Option<L::Mask>,
}

impl<L: Lanes> Tables<'_, L> {
    /// Each lane's value of a pair.
    #[inline(always)]
    pub fn get(&self, table: usize, pair: L::Int) -> L {
        L::gather(self.values, &self.indices(table, pair))
    }

    /// Changes each lane's value of a pair.
    #[inline(always)]
    pub fn set(&mut self, table: usize, pair: L::Int, value: L) {
        let indices = self.indices(table, pair);
        value.scatter(self.change(Mask::splat(true)), &indices);
    }

    /// Q ← Q + weight · α (target − Q) for a pair, as in [`TabularStep::learn`](super::TabularStep::learn). It returns target − Q.
    #[inline(always)]
    pub fn learn(&mut self, table: usize, pair: L::Int, target: L, weight: L) -> L {
        let indices = self.indices(table, pair);
        let alpha = self.count_update(&indices);
        let q = L::gather(self.values, &indices);
        (q + weight * alpha * (target - q)).scatter(self.change(Mask::splat(true)), &indices);
        target - q
    }

    /// The whole of one lane's table, for work that is seldom done, as at the end of an epoch.
    #[inline(always)]
    pub fn of_lane(&mut self, table: usize, lane: usize) -> &mut [f64] {
        self.of_lane_with_visits(table, lane).0
    }

    /// The same, and how often that lane has taken each pair.
    #[inline(always)]
    pub fn of_lane_with_visits(&mut self, table: usize, lane: usize) -> (&mut [f64], &[f64]) {
        let first = self.start_of(table).plus(*self.offsets).lane(lane) as usize;
        let pairs = self.pairs;
        let visits = &self.visits[self.offsets.lane(lane) as usize..][..pairs];
        (&mut self.change(Mask::splat(true))[first..][..pairs], visits)
    }

    #[inline(always)]
    pub(crate) fn clocks(&self) -> Clocks<L> {
        *self.clocks
    }

    /// Where each lane keeps a pair within a table.
    #[inline(always)]
    pub(crate) fn entry(&self, pair: L::Int) -> L::Int {
        if L::COUNT == 1 { pair } else { self.offsets.plus(pair) }
    }

    /// All the values, of which only those of some lanes will be changed.
    #[inline(always)]
    pub(crate) fn change(&mut self, lanes: L::Mask) -> &mut [f64] {
        self.changed = Some(match self.changed {
            Some(earlier) => earlier | lanes,
            None => lanes,
        });
        self.estimates = None;
        self.values
    }

    #[inline(always)]
    pub(super) fn indices(&self, table: usize, pair: L::Int) -> L::Indices {
        L::indices(self.entry(pair).plus(self.start_of(table)), self.count * self.span)
    }

    /// Whether the tables are in an order that can change the last bit of an estimate, as it can with three.
    #[inline(always)]
    pub(super) fn is_reordered(&self) -> bool {
        self.count > 2 && self.rotation.is_some()
    }

    /// The estimates of all pairs, if they can be read instead of being worked out.
    #[inline(always)]
    pub(super) fn kept_estimates(&self) -> Option<&[L]> {
        if self.is_reordered() { None } else { L::in_place(self.estimates.as_deref()?) }
    }

    /// The entries of a row, where they lie in `values`, if there is one lane.
    #[inline(always)]
    pub(super) fn entries<'b, T>(&self, values: &'b [T], first_pair: L::Int, width: usize) -> Entries<'b, T> {
        Entries {
            values: &values[first_pair.lane(0) as usize..],
            width,
            slot: 0,
            stride: self.span,
            rotation: self.rotation.map(|first| (first.lane(0) as usize, self.count * self.span)),
        }
    }

    /// Brings a pair's kept estimate up to date, if there is one.
    #[inline(always)]
    pub(super) fn keep_estimate<M: Memory>(&mut self, rule: &impl Rule<M>, pair: L::Int) {
        if const { L::COUNT == 1 }
            && let Some(estimates) = self.estimates.take()
        {
            let entries = self.entries(self.values, pair, 1);
            // In the shuffled order, the processor can foresee which read meets the last write.
            let rotation = entries.rotation.filter(|_| !self.is_reordered());
            estimates[pair.lane(0) as usize] = rule.estimate(Entries { rotation, ..entries });
            self.estimates = Some(estimates);
        }
    }

    /// Where a table begins, for each lane.
    #[inline(always)]
    fn start_of(&self, table: usize) -> L::Int {
        let start = L::Int::splat((table * self.span) as u64);
        match self.rotation {
            None => start,
            Some(rotation) if table == 0 => rotation,
            Some(rotation) => {
                let end = Int::splat((self.count * self.span) as u64);
                let start = start.plus(rotation);
                Int::select(start.below(end), start, start.minus(end))
            }
        }
    }

    /// Counts an update of each lane's entry, and returns its step size.
    #[inline(always)]
    pub(super) fn count_update(&mut self, indices: &L::Indices) -> L {
        let mut clocks = *self.clocks;
        if self.step_size.counts_visits() {
            if self.updates.is_empty() {
                self.updates.resize(self.count * self.span, 0.0);
            }
            clocks.visits = L::gather(self.updates, indices);
            L::increment(self.updates, indices);
        }
        self.step_size.at(clocks)
    }
}
