mod buffer;
mod stored;
mod sum_tree;

use rl_core::lanes::{Int, Lanes};
use rl_core::{ActionSets, EmpiricalModel, Error, MAX_SIZE, Result, Stream};
use serde::{Deserialize, Serialize};

use self::buffer::{Buffer, Experience};
use crate::engine::Taken;
use crate::{Q, Rule, Settings, Tabular, TabularStep};

/// A large buffer misses the cache, so this many steps are fetched before any is needed.
const BATCH: usize = 4;

impl Rule<Buffer> for ReplayRule {
    #[inline(always)]
    fn update<L: Lanes>(&self, step: &mut TabularStep<L, Self, Buffer>) {
        if !step.memory.is_bag {
            step.memory.push(Experience::new(step.pair(), step.reward, step.next_state(), step.terminated));
        }
        replay(step, self.replays);
        if !step.memory.is_bag {
            let target = step.reward + step.discount * step.next().max;
            step.learn(Q, target);
        }
    }
}

/// Q-learning, on `count` steps drawn from the buffer.
#[inline(always)]
fn replay<L: Lanes>(step: &mut TabularStep<L, ReplayRule, Buffer>, count: usize) {
    // With priorities, each update changes the next draw.
    let size = if step.memory.is_prioritised() { 1 } else { BATCH };
    let mut batch = [Experience::blank(); BATCH];
    for first in (0..count).step_by(size) {
        let batch = &mut batch[..size.min(count - first)];
        let mut place = Int::splat(0);
        let mut weight = L::splat(1.0);
        for stored in batch.iter_mut() {
            let (buffer, rng) = step.memory_and_rng();
            (place, weight) = buffer.draw(rng);
            *stored = buffer.get(place);
        }
        for stored in batch.iter() {
            let bootstrap =
                L::select(stored.terminated(), L::splat(0.0), step.row_of(stored.next_state()).max);
            let td_error =
                step.tables.learn(Q, stored.pair(), stored.reward + bootstrap * step.discount.gamma, weight);
            step.memory.rate(place, td_error);
        }
    }
}

/// Q-learning, after some replays.
#[derive(Clone, Debug)]
pub struct ReplayRule {
    replays: usize,
}

/// Q-learning with experience replay (Lin, 1992). At each step it learns from a few steps drawn with
/// replacement from a buffer of the latest, and then from the step itself.
///
/// It converges to q* when Q-learning does. [From a fixed bag](Self::from_bag) it converges to q* of
/// the bag's [`EmpiricalModel`]. A step size that counts visits counts replays too.
///
/// ```
/// use rl_core::{Discount, Learner, Plan, train};
/// use rl_tabular::{QReplay, Replay, Settings};
///
/// let cliff = rl_envs::cliff().model()?;
/// let mut learner = QReplay::new(Replay::default(), cliff.action_sets(), Settings::new(Discount::ONE).step_size(1.0))?;
/// train(&mut learner, &mut cliff.simulator()?, Plan::steps(10_000), 0)?;
/// assert_eq!(learner.q().state_value(36), -13.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub type QReplay = Tabular<ReplayRule, Buffer>;

/// How experience is replayed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Replay {
    /// How many steps the buffer holds; 10,000 by default.
    pub capacity: usize,
    /// Replays after each step; 4 by default. With 0 it is Q-learning.
    pub replays: usize,
    /// Whether to favour steps with large errors (Schaul and others, 2016); not by default.
    ///
    /// Half the draws then follow |δ|^0.6, and half are uniform. That keeps the importance weights
    /// below 2. They are halved, so that no step passes α, and the target does not move.
    pub is_prioritised: bool,
}

impl Default for Replay {
    fn default() -> Self {
        Self { capacity: 10_000, replays: 4, is_prioritised: false }
    }
}

impl QReplay {
    /// A learner that has seen nothing.
    pub fn new(
        Replay { capacity, replays, is_prioritised }: Replay,
        sets: &ActionSets,
        settings: Settings,
    ) -> Result<Self> {
        if !(1..=MAX_SIZE).contains(&capacity) {
            return Err(Error::OutOfRange {
                name: "the buffer's capacity",
                value: capacity as f64,
                allowed: "from 1 to 2^31 − 2",
            });
        }
        Self::with_memory(ReplayRule { replays }, Buffer::new(capacity, is_prioritised), sets, settings)
    }

    /// A learner that only ever replays a fixed bag, and has the pairs of its model.
    ///
    /// Drive it with [`replay`](Self::replay), or sweep it on the bag's model: each step is then one replay.
    pub fn from_bag(bag: &EmpiricalModel, is_prioritised: bool, settings: Settings) -> Result<Self> {
        let sets = bag.model().action_sets();
        let mut learner = Self::new(
            Replay { capacity: bag.transitions().len(), replays: 1, is_prioritised },
            sets,
            settings,
        )?;
        for transition in bag.transitions() {
            let next = transition.bootstrap_state(sets).filter(|&state| !bag.model().is_end(state));
            let first_pair = next.map_or(0, |state| sets.pairs_of(state).start as u64);
            learner.memory.push(Experience::new(
                transition.pair(sets) as u64,
                transition.reward,
                first_pair,
                next.is_none(),
            ));
        }
        learner.memory.is_bag = true;
        Ok(learner)
    }

    /// Learns from this many stored steps, if there are any.
    pub fn replay(&mut self, count: usize, rng: &mut Stream) {
        if !self.memory.is_empty() {
            self.with_step(Taken::default(), rng, |_, step| replay(step, count));
        }
    }
}
