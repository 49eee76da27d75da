//! Frozen state values, and each pair's mean backup of them.
//!
//! The mean of r + γ v̄(s′) is kept in two parts, so that samples still count after v̄ has moved. The *base* is the mean
//! of r + γ v̄₀(s′) over the whole run, where v̄₀ is the last epoch's v̄. The *shift* is the mean of γ (v̄ − v̄₀)(s′) over
//! this epoch, which is small and so needs few samples. When the epoch ends, their sum is the next base.

use rl_core::lanes::{Aligned, Int, Lanes, Mask};
use serde::{Deserialize, Serialize};

use super::VarianceReducedRule;
use super::epochs::{Epoch, centring_gain};
use crate::{Memory, Q, TabularStep};

/// The memory of a [`VarianceReducedQ`](super::VarianceReducedQ) learner.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Anchors<L: Lanes = f64> {
    /// For each lane's pairs: the base, the shift, and how many of the pair's visits each of those does not count.
    pub(super) means: Aligned<f64>,
    /// For each lane's states, at their first pairs: v̄₀ and v̄.
    pub(super) frozen: Aligned<f64>,
    /// How often each lane's pairs have terminated.
    pub(super) endings: Vec<f64>,
    /// Their sum, for each lane.
    pub(super) total_endings: L,
    /// What is added to every entry of the table.
    pub(super) offset: L,
    /// How far the offset follows a change of a pair, for each of that pair's visits.
    pub(super) centring_gain: L,
    /// The most that it follows any pair.
    centring_limit: L,
    pub(super) greatest_target: L,
    pub(super) epoch: Epoch<L>,
}

/// What one sample of a pair's backup shows.
pub(super) struct Backup<L> {
    /// How far luck has moved the step's TD target, so far as the pair's means can be trusted.
    pub noise: L,
    pub alpha: L,
}

/// Counts the step's ending, if it has one, and returns how far the offset follows a change of its pair.
#[inline(always)]
pub(super) fn centring<L: Lanes>(step: &mut TabularStep<L, VarianceReducedRule, Anchors>) -> L {
    let zero = L::splat(0.0);
    let one = L::splat(1.0);
    let visits = step.clocks().visits + 1.0;
    let is_centred = zero.below(step.memory.centring_gain);
    step.memory.total_endings = step.memory.total_endings.add_where(step.terminated, one);
    let may_end = zero.below(step.memory.total_endings);
    if !(step.terminated | is_centred & may_end).any() {
        return step.memory.centring_gain * visits;
    }

    let at_pair = L::indices(step.tables.entry(step.pair()), step.memory.endings.len());
    let endings = L::gather(&step.memory.endings, &at_pair).add_where(step.terminated, one);
    endings.scatter(&mut step.memory.endings, &at_pair);
    if !is_centred.any() {
        return zero;
    }
    let ending_probability = endings / visits;
    if (step.terminated & is_centred).any() {
        let ends_greedily = step.terminated & step.here().max.at_most(step.value(Q));
        let allowed = centring_gain(&step.memory.epoch, step.discount.gamma, ending_probability);
        let gain = step.memory.centring_gain;
        step.memory.centring_gain = L::select(ends_greedily, gain.min(allowed), gain);
    }
    // A pair that often ends has no share in the offset, and would only hold it back.
    let often_ends = step.memory.epoch.centring_rate.below(ending_probability);
    // Any other ending takes the whole offset out of a target, and to follow that by more than 1 would overshoot.
    let limit = L::select(step.terminated & is_centred & !often_ends, one, step.memory.centring_limit);
    step.memory.centring_limit = limit;
    L::select(often_ends, zero, (step.memory.centring_gain * visits).min(limit))
}

/// Adds the step to its pair's means.
#[inline(always)]
pub(super) fn sample_backup<L: Lanes>(step: &mut TabularStep<L, VarianceReducedRule, Anchors>) -> Backup<L> {
    let one = L::splat(1.0);
    let visits = step.clocks().visits + 1.0;
    let entry = step.tables.entry(step.pair());
    let next_entry = step.tables.entry(step.next_state());
    let Anchors { means, frozen, epoch, .. } = &mut *step.memory;

    let at_next = L::indices(next_entry.shift_left(1), frozen.len() - 1);
    let [earlier_value, value] = L::gather_two(frozen, &at_next, 0);
    let at_pair = L::indices(entry.shift_left(2), means.len() - 3);
    let [base, shift, not_in_base, not_in_shift] = L::gather_four(means, &at_pair, 0);

    let base_error = step.reward + step.discount * earlier_value - base;
    let shift_error = step.discount * (value - earlier_value) - shift;
    let base_weight = one / (visits - not_in_base);
    let shift_count = visits - not_in_shift;
    let base_change = base_weight * base_error;
    let shift_change = shift_error / shift_count;
    (base + base_change).scatter(means, &at_pair);
    (shift + shift_change).scatter(&mut means[1..], &at_pair);
    epoch.base_squares = epoch.base_squares + base_error * base_error;
    epoch.shift_squares = epoch.shift_squares + shift_error * shift_error;

    let trust = (one - epoch.untrusted_samples * base_weight).max(L::splat(0.0));
    Backup {
        noise: trust * (base_error - base_change + shift_error - shift_change),
        alpha: (epoch.alpha_scale / (epoch.alpha_scale + shift_count - 1.0)).sqrt(),
    }
}

impl<L: Lanes> Anchors<L> {
    /// For lanes whose pairs lie `stride` apart.
    pub(super) fn new(stride: usize) -> Self {
        let entries = L::COUNT * stride;
        Self {
            means: Aligned::new(4 * entries),
            frozen: Aligned::new(2 * entries),
            endings: vec![0.0; entries],
            total_endings: L::splat(0.0),
            offset: L::splat(0.0),
            centring_gain: L::splat(0.0),
            centring_limit: L::splat(f64::MAX),
            greatest_target: L::splat(f64::MIN),
            epoch: Epoch::first(stride),
        }
    }

    /// One lane's means, frozen values and endings, by pair.
    pub(super) fn of_lane(&mut self, lane: usize) -> (&mut [[f64; 4]], &mut [[f64; 2]], &mut [f64]) {
        let stride = self.endings.len() / L::COUNT;
        let entries = lane * stride..(lane + 1) * stride;
        let means = &mut self.means.as_chunks_mut().0[entries.clone()];
        let frozen = &mut self.frozen.as_chunks_mut().0[entries.clone()];
        (means, frozen, &mut self.endings[entries])
    }
}

impl Memory for Anchors {
    type Wide<L: Lanes> = Anchors<L>;

    fn widen<L: Lanes>(&self, stride: usize) -> Anchors<L> {
        Anchors::new(stride)
    }

    fn reset_lane<L: Lanes>(&self, wide: &mut Anchors<L>, lane: usize) {
        let (means, frozen, endings) = wide.of_lane(lane);
        means.fill([0.0; 4]);
        frozen.fill([0.0; 2]);
        endings.fill(0.0);
        wide.total_endings.set_lane(lane, self.total_endings);
        wide.offset.set_lane(lane, self.offset);
        wide.centring_gain.set_lane(lane, self.centring_gain);
        wide.centring_limit.set_lane(lane, self.centring_limit);
        wide.greatest_target.set_lane(lane, self.greatest_target);
        wide.epoch.set_lane(lane, self.epoch);
    }

    fn bytes(&self, pairs: usize) -> Option<usize> {
        Some(7 * size_of::<f64>() * pairs)
    }

    fn offset<L: Lanes>(wide: &Anchors<L>) -> Option<L> {
        Some(wide.offset)
    }
}
