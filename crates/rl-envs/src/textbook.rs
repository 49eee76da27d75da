//! Small problems from Sutton and Barto (2nd edition), and from van Hasselt (2010).

use rl_core::{MAX_SIZE, Model, ModelBuilder, Outcome, Probability};

use crate::Result;
use crate::error::check_size;
use crate::gridworld::{move_labels, neighbour};

/// Examples 3.5 and 3.8: a 5 × 5 grid that never ends. Any move from A (state 1) pays 10 and jumps to
/// state 21; any move from B (state 3) pays 5 and jumps to state 13; a move off the edge pays −1.
pub fn jump_grid() -> Result<Model> {
    let mut builder = ModelBuilder::new();
    builder.action_labels(move_labels());
    for (state, action) in (0..25).flat_map(|state| (0..4).map(move |action| (state, action))) {
        let (next, reward) = match (state, neighbour(state, action, 5, 5)) {
            (1, _) => (21, 10.0),
            (3, _) => (13, 5.0),
            (_, next) => (next, if next == state { -1.0 } else { 0.0 }),
        };
        builder.add(state, action, Outcome::to(next).with_reward(reward));
    }
    Ok(builder.build()?)
}

/// Van Hasselt's 3 × 3 grid, from the bottom left to the top right. Each move pays −12 or 10 at
/// random, and any action in the goal pays 5 and ends.
pub fn noisy_grid() -> Result<Model> {
    let start = 6;
    let goal = 2;
    let mut builder = ModelBuilder::new();
    builder.action_labels(move_labels());
    for (state, action) in (0..9).flat_map(|state| (0..4).map(move |action| (state, action))) {
        if state == goal {
            builder.add(state, action, Outcome::to(goal).with_reward(5.0).ending());
            continue;
        }
        let step = Outcome::to(neighbour(state, action, 3, 3)).with_probability(0.5);
        builder.add(state, action, step.with_reward(-12.0)).add(state, action, step.with_reward(10.0));
    }
    Ok(builder.build()?.starting_at(start)?)
}

/// Example 6.2: one action, which steps left or right at random through states 1 to `states`, from
/// the middle. Leaving on the right pays 1.
pub fn random_walk(states: usize) -> Result<Model> {
    random_walk_paying(states, 0.0)
}

/// The same, where leaving on the left pays too. Example 7.1 has 19 states, and pays −1 there.
pub fn random_walk_paying(states: usize, on_the_left: f64) -> Result<Model> {
    check_size("states", states, 1, MAX_SIZE / 2)?;
    let mut builder = ModelBuilder::new();
    builder.action_labels(["walk"].into_iter().collect());
    for state in 1..=states {
        let prize = if state == states { 1.0 } else { 0.0 };
        let penalty = if state == 1 { on_the_left } else { 0.0 };
        builder.add(state, 0, Outcome::to(state - 1).with_probability(0.5).with_reward(penalty));
        builder.add(state, 0, Outcome::to(state + 1).with_probability(0.5).with_reward(prize));
    }
    Ok(builder.build()?.starting_at(states.div_ceil(2))?)
}

/// Example 4.3. The state is the gambler's capital, the action is a stake, and reaching the goal pays 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gambler {
    /// The capital to reach; 100 in the book.
    pub goal: usize,
    /// The probability of winning a stake; 0.4 in the book.
    pub heads: Probability,
    /// Whether a stake of 0 is allowed. It ties with the best, and never ends.
    pub may_stake_nothing: bool,
}

impl Gambler {
    /// The exact model. It starts with any capital.
    pub fn model(&self) -> Result<Model> {
        let goal = self.goal;
        let heads = self.heads.get();
        check_size("goal", goal, 2, 50_000)?;
        let mut builder = ModelBuilder::new();
        for capital in 1..goal {
            for stake in usize::from(!self.may_stake_nothing)..=capital.min(goal - capital) {
                let prize = if capital + stake == goal { 1.0 } else { 0.0 };
                builder.add(
                    capital,
                    stake,
                    Outcome::to(capital + stake).with_probability(heads).with_reward(prize),
                );
                builder.add(capital, stake, Outcome::to(capital - stake).with_probability(1.0 - heads));
            }
        }
        Ok(builder.build()?)
    }
}
