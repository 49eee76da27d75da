use rl_core::{ActionSets, Result, Stream, Successor, Successors, Target, Transition};
use serde::{Deserialize, Serialize};

use crate::Settings;
use crate::table::{Table, table_learner};

/// Dyna-Q (Sutton, 1990): Q-learning on each real step, and then on a few imagined ones.
///
/// An imagined step takes a pair that has been tried, chosen uniformly, and draws its next state by how
/// often each has followed, with the mean reward seen there. It converges to q*, on random models too.
///
/// ```
/// use rl_core::{Discount, Learner, Plan, train};
/// use rl_tabular::{DynaQ, Settings};
///
/// let cliff = rl_envs::cliff().model()?;
/// let mut learner = DynaQ::new(20, cliff.action_sets(), Settings::new(Discount::ONE).step_size(1.0))?;
/// train(&mut learner, &mut cliff.simulator()?, Plan::steps(3_000), 0)?;
/// assert_eq!(learner.q().state_value(36), -13.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DynaQ {
    table: Table,
    plans: usize,
    tried: Vec<usize>,
    seen: Vec<Successors>,
}

impl DynaQ {
    #[inline]
    fn learn(&mut self, transition: &Transition, rng: &mut Stream) {
        self.table.learn(transition, |_, next| next.max);
        let pair = transition.pair(self.table.sets());
        if self.seen[pair].count() == 0 {
            self.tried.push(pair);
        }
        self.seen[pair].add(transition.bootstrap_state(self.table.sets()), transition.reward);

        for _ in 0..self.plans {
            let pair = self.tried[rng.below(self.tried.len())];
            let Successor { next, mean_reward, .. } = self.seen[pair].draw(rng);
            self.table.update(pair, mean_reward, next.map_or(0.0, |state| self.table.row(state).max));
        }
    }

    /// A learner that imagines `plans` steps after each real one. With 0 it is Q-learning.
    pub fn new(plans: usize, sets: &ActionSets, settings: Settings) -> Result<Self> {
        Ok(Self {
            table: Table::new(sets, settings)?,
            plans,
            tried: Vec::new(),
            seen: vec![Successors::default(); sets.pairs()],
        })
    }
}

table_learner!(DynaQ, |_| Target::optimal());
