//! Qₖ₊₁ = Qₖ + α \[TQₖ₋₁ − Qₖ\] + (1 − α) \[TQₖ − TQₖ₋₁\], where TQ = r + γ max Q(s′, ·) and k counts epochs.

use rl_core::lanes::{Lanes, Mask};
use rl_core::{ActionSets, Result};
use serde::{Deserialize, Serialize};

use crate::{Q, Rule, Settings, Tables, Tabular, TabularStep};

/// The tables after Q: the iterates Qₖ and Qₖ₋₁, each pair's samples in this epoch, and the epochs that sampled it.
const CURRENT: usize = 1;
const PREVIOUS: usize = 2;
const SAMPLES: usize = 3;
const EPOCHS: usize = 4;

/// The epochs begun, and the step at which the next begins.
type Epoch = [f64; 2];

impl Rule<Epoch> for SpeedyQRule {
    #[inline(always)]
    fn update<L: Lanes>(&self, step: &mut TabularStep<L, Self, Epoch>) {
        let [_, end_of_epoch] = *step.memory;
        for lane in end_of_epoch.at_most(step.clocks().steps).lanes() {
            begin_epoch(&mut step.tables, step.memory, lane);
        }
        let alpha = step.alpha_after(step.value(EPOCHS));
        let target = step.reward + step.discount * step.next().table(CURRENT).max;
        let previous_target = step.reward + step.discount * step.next().table(PREVIOUS).max;
        let q = step.value(CURRENT);
        let sample = q + alpha * (previous_target - q) + (L::splat(1.0) - alpha) * (target - previous_target);
        // Q is the mean of this epoch's samples.
        step.add(SAMPLES, L::splat(1.0));
        step.add(Q, (sample - step.value(Q)) / step.value(SAMPLES));
    }

    #[inline(always)]
    fn tables(&self) -> usize {
        5
    }
}

#[cold]
fn begin_epoch<L: Lanes>(tables: &mut Tables<L>, [epochs, end]: &mut [L; 2], lane: usize) {
    for (from, to) in [(CURRENT, PREVIOUS), (Q, CURRENT)] {
        let values = tables.of_lane(from, lane).to_vec();
        tables.of_lane(to, lane).copy_from_slice(&values);
    }
    let k = epochs.lane(lane);
    let samples = tables.of_lane(SAMPLES, lane).to_vec();
    for (count, &samples) in tables.of_lane(EPOCHS, lane).iter_mut().zip(&samples) {
        // Like all tables, the counts begin at the initial value.
        *count = if k == 0.0 { 0.0 } else { *count + samples.min(1.0) };
    }
    tables.of_lane(SAMPLES, lane).fill(0.0);
    epochs.set_lane(lane, k + 1.0);
    let length = k + 2.0 * samples.len() as f64 * (k + 1.0).sqrt().sqrt();
    end.set_lane(lane, end.lane(lane) + length.round());
}

/// The rule of [`SpeedyQ`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SpeedyQRule;

/// Speedy Q-learning (Azar and others, 2011). With TQ = r + γ max Q(s′, ·), each epoch k makes
/// Qₖ₊₁ = Qₖ + α \[TQₖ₋₁ − Qₖ\] + (1 − α) \[TQₖ − TQₖ₋₁\] for the pairs that it samples, averaging their samples.
///
/// The large second step is safe only because every pair meets each change of Q at most once, which is what epochs
/// are for. Epoch k has k steps, and about 2 k^¼ more for each pair. So in the end few pairs miss one, and the bias of
/// a mean over a random number of samples fades. A step size that counts visits counts the epochs that sampled the pair.
pub type SpeedyQ = Tabular<SpeedyQRule, Epoch>;

impl SpeedyQ {
    /// A learner that has seen nothing.
    pub fn new(sets: &ActionSets, settings: Settings) -> Result<Self> {
        Self::with_memory(SpeedyQRule, [0.0; 2], sets, settings.averaging())
    }
}
