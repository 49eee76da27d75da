//! When state values are frozen anew, and what each pair then keeps of its samples.

use std::ops::Range;

use rl_core::ActionSets;
use rl_core::lanes::{Lanes, Mask};
use serde::{Deserialize, Serialize};

use super::drift::Drift;
use super::{Anchors, VarianceReducedRule};
use crate::{Q, TabularStep};

/// Each epoch makes the run this many times as long.
const GROWTH: f64 = 1.3;
/// Until the pairs that were tried have this many visits on average, the rule is plain Q-learning.
const WARM_UP_VISITS: f64 = 30.0;
/// The mean of so few samples says too little of the noise in one more.
const UNTRUSTED_SAMPLES: f64 = 5.0;
/// During the warm-up, no number of them is trusted.
const WARMING_UP: f64 = f64::MAX;
/// A new shift begins at what Q implies, which counts as at most this many samples.
const SHIFT_PRIOR: f64 = 10.0;
/// A pair that had only this many samples in an epoch keeps half of its count, since its shift leans on that prior.
const HALVING_SAMPLES: f64 = 20.0;
/// The noise of a shift stays in every later base, so it counts this many times over.
const SHIFT_NOISE_WEIGHT: f64 = 5.0;
/// A pair's steps stay near 1 for this share of the horizon, which is taken to be at most `LONGEST_HORIZON`.
const SHARE_OF_HORIZON: f64 = 1.0 / 16.0;
const LONGEST_HORIZON: f64 = 100.0;
/// Over the root of a pair's mean visits, the share of a common error that centring removes as every pair is updated
/// once. That is enough to settle within an epoch. More would overshoot where values are slow to spread.
const CENTRING: f64 = 0.5;
/// However few endings a run has met, centring allows for a rate at which it would have met this many.
const UNSEEN_ENDINGS: f64 = 6.0;

/// What holds for one epoch of each lane.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Epoch<L> {
    /// The steps of the run before it, and at its end.
    start: L,
    end: L,
    /// α is (1 + k / `alpha_scale`)^−½, after k samples in a pair's shift.
    pub alpha_scale: L,
    /// [`UNTRUSTED_SAMPLES`] or [`WARMING_UP`].
    pub untrusted_samples: L,
    /// See [`CENTRING`].
    pub centring_rate: L,
    /// The squared errors of its samples, against the bases and against the shifts.
    pub base_squares: L,
    pub shift_squares: L,
}

impl<L: Lanes> Epoch<L> {
    /// It is long enough to pay for the pass over all pairs at its end.
    pub fn first(pairs: usize) -> Self {
        Self {
            start: L::splat(1.0),
            end: L::splat(10.0 + pairs as f64 / 4.0),
            alpha_scale: L::splat(1.0),
            untrusted_samples: L::splat(WARMING_UP),
            centring_rate: L::splat(0.0),
            base_squares: L::splat(0.0),
            shift_squares: L::splat(0.0),
        }
    }

    pub fn set_lane(&mut self, lane: usize, mut epoch: Epoch<f64>) {
        self.fields().into_iter().zip(epoch.fields()).for_each(|(field, value)| field.set_lane(lane, *value));
    }

    fn fields(&mut self) -> [&mut L; 7] {
        let Self { start, end, alpha_scale, untrusted_samples, centring_rate, base_squares, shift_squares } =
            self;
        [start, end, alpha_scale, untrusted_samples, centring_rate, base_squares, shift_squares]
    }
}

/// The gain that brings a common error's rate of decay up to the epoch's, where a greedy pair ends with a probability.
///
/// An offset is not common to pairs that end more and less often. Going by the one that ends most keeps it stable.
#[inline(always)]
pub(super) fn centring_gain<L: Lanes>(epoch: &Epoch<L>, gamma: f64, ending_probability: L) -> L {
    let own_rate = (ending_probability * gamma + (1.0 - gamma)).max(L::splat(UNSEEN_ENDINGS) / epoch.start);
    (epoch.centring_rate - own_rate).max(L::splat(0.0)) / (own_rate * epoch.start)
}

#[inline(always)]
pub(super) fn begin_those_due<L: Lanes>(
    sets: &ActionSets,
    step: &mut TabularStep<L, VarianceReducedRule, Anchors>,
) {
    let steps = step.tables.clocks().steps;
    for lane in step.memory.epoch.end.at_most(steps).lanes() {
        let (q, visits) = step.tables.of_lane_with_visits(Q, lane);
        step.memory.begin_epoch(
            lane,
            Progress { sets, q, visits, steps: steps.lane(lane) },
            step.discount.gamma,
        );
    }
}

/// What one lane has learned so far.
struct Progress<'a> {
    sets: &'a ActionSets,
    q: &'a mut [f64],
    visits: &'a [f64],
    steps: f64,
}

impl<'a> Progress<'a> {
    /// The pairs of each state that has any.
    fn rows(&self) -> impl Iterator<Item = Range<usize>> + use<'a> {
        let sets = self.sets;
        (0..sets.states()).map(|state| sets.pairs_of(state)).filter(|pairs| !pairs.is_empty())
    }

    fn greedy_pair(&self, pairs: Range<usize>) -> usize {
        pairs.clone().fold(pairs.start, |best, pair| if self.q[pair] > self.q[best] { pair } else { best })
    }
}

impl<L: Lanes> Anchors<L> {
    #[cold]
    fn begin_epoch(&mut self, lane: usize, mut progress: Progress, gamma: f64) {
        let Progress { visits, steps, .. } = progress;
        let ending_rate = self.total_endings.lane(lane) / steps;
        let horizon = (1.0 - gamma + gamma * ending_rate).recip().min(LONGEST_HORIZON);
        let mean_visits = steps / visits.iter().filter(|&&visits| visits > 0.0).count() as f64;

        let mut epoch = Epoch {
            start: steps,
            end: GROWTH * steps,
            alpha_scale: (SHARE_OF_HORIZON * horizon).max(1.0),
            ..Epoch::first(0)
        };
        let was_warming_up = self.epoch.untrusted_samples.lane(lane) == WARMING_UP;
        if !was_warming_up || mean_visits >= WARM_UP_VISITS {
            epoch.untrusted_samples = UNTRUSTED_SAMPLES;
            epoch.centring_rate = CENTRING / mean_visits.sqrt();
            let offset = self.offset.lane(lane);
            self.offset.set_lane(lane, 0.0);
            progress.q.iter_mut().for_each(|value| *value += offset);
            let gain = centring_gain(&epoch, gamma, self.likeliest_greedy_ending(lane, &progress));
            self.centring_gain.set_lane(lane, gain);
            // Where episodes end soon, nothing is slow to settle.
            if gain > 0.0 && !was_warming_up {
                self.extrapolate(lane, &mut progress, gamma);
            }
            self.freeze(lane, &progress, was_warming_up);
        }
        self.epoch.set_lane(lane, epoch);
    }

    fn likeliest_greedy_ending(&mut self, lane: usize, progress: &Progress) -> f64 {
        let (.., endings) = self.of_lane(lane);
        let greedy = progress.rows().map(|pairs| progress.greedy_pair(pairs));
        greedy.map(|pair| endings[pair] / progress.visits[pair].max(1.0)).fold(0.0, f64::max)
    }

    /// Adds most of what is still to come of a steady [drift](super::drift).
    fn extrapolate(&mut self, lane: usize, progress: &mut Progress, gamma: f64) {
        let Progress { visits, steps, .. } = *progress;
        let spread = self.epoch.shift_squares.lane(lane) / (steps - self.epoch.start.lane(lane));
        let alpha_scale = self.epoch.alpha_scale.lane(lane);
        let (means, frozen, endings) = self.of_lane(lane);
        let mut drift = Drift::default();
        for pairs in progress.rows() {
            let [earlier_value, last_value] = frozen[pairs.start];
            let greedy = progress.greedy_pair(pairs.clone());
            let [_, shift, ..] = means[greedy];
            let changes = [progress.q[greedy] - last_value, last_value - earlier_value];
            drift.add_state(visits[pairs].iter().sum(), changes, gamma * changes[1] - shift);
        }

        let step_sums = means.iter().zip(visits).map(|(&[.., not_in_shift], &visits)| {
            let counts = [visits - not_in_shift, (visits - not_in_shift).min(SHIFT_PRIOR)];
            let [to_end, to_start] = counts.map(|count| 2.0 * (alpha_scale * (alpha_scale + count)).sqrt());
            visits / steps * (to_end - to_start)
        });
        let extrapolation = drift.extrapolation(gamma, spread, step_sums.sum());
        if extrapolation > 0.0 {
            for (pair, q) in progress.q.iter_mut().enumerate() {
                let [base, shift, ..] = means[pair];
                let common = drift.common() * (1.0 - endings[pair] / visits[pair].max(1.0));
                *q += extrapolation * (*q - base - shift - common);
            }
            let greatest = progress.q.iter().copied().fold(self.greatest_target.lane(lane), f64::max);
            self.greatest_target.set_lane(lane, greatest);
        }
    }

    /// Freezes the state values, and moves each pair's shift into its base. The first time, Q is the base.
    fn freeze(&mut self, lane: usize, progress: &Progress, is_first: bool) {
        let base_squares = self.epoch.base_squares.lane(lane).max(f64::MIN_POSITIVE);
        let shift_noise = SHIFT_NOISE_WEIGHT * self.epoch.shift_squares.lane(lane) / base_squares;
        let (means, frozen, _) = self.of_lane(lane);
        for ((means, &q), &visits) in means.iter_mut().zip(&*progress.q).zip(progress.visits) {
            let [base, shift, not_in_base, not_in_shift] = *means;
            let base_count = visits - not_in_base;
            // Variances add: the new base has that of the old one, and that of the shift.
            let kept =
                base_count / (1.0 + (HALVING_SAMPLES + shift_noise * base_count) / (visits - not_in_shift));
            let kept = if is_first { 1.0 } else { kept.max(1.0) }.min(visits);
            let base = if is_first { q } else { base + shift };
            *means = [base, q - base, visits - kept, visits - kept.min(SHIFT_PRIOR)];
        }

        for pairs in progress.rows() {
            let [_, last_value] = frozen[pairs.start];
            let value = progress.q[progress.greedy_pair(pairs.clone())];
            frozen[pairs.start] = [if is_first { value } else { last_value }, value];
        }
    }
}
