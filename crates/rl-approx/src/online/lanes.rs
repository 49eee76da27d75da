//! [`OneStep`] on tiles, with a seed in each lane. It makes the same draws as the plain loop, to the same bits.

use std::borrow::Cow;
use std::ops::Range;

use rl_core::lanes::{Aligned, Clocks, Int, Kernel, Lanes, Mask, Row, dispatch};
use rl_core::{
    Block, GreedyPolicy, Observation, Observer, Physics, Policy, Result, Schedule, Snapshot, Stream, Tally,
    ValueFunction,
};

use super::OneStep;
use super::one_step::Backup;
use super::state::LearnerState;
use crate::{QFunction, Tiles};

/// A tile's weights are read four at a time.
const MOST_ACTIONS: usize = 4;
const MOST_NUMBERS: usize = 8;
/// The most weights in all lanes together.
const MOST_WEIGHTS: usize = 1 << 25;

/// All that the runs of a block share.
pub(super) struct TileBlock<'a, P> {
    physics: &'a P,
    block: &'a Block,
    rule: &'a OneStep,
    tiles: &'a Tiles,
    behaviour: &'a Policy,
    first_weights: &'a [f64],
    step_size: Schedule,
    discount: f64,
    actions: usize,
}

impl<'a, P: Physics> TileBlock<'a, P> {
    /// `None` if the learner or the plan needs the plain loop.
    pub fn of<S: Observation>(
        rule: &'a OneStep,
        learner: &'a LearnerState<S, impl QFunction<S>>,
        physics: &'a P,
        block: &'a Block,
    ) -> Option<Self> {
        let tiles = learner.function.as_tiles()?;
        let sets = learner.function.action_sets();
        let fits = sets.states() == 1 && sets.is_full() && sets.actions() <= MOST_ACTIONS;
        let is_plain = learner.steps == 0.0 && !learner.step_size.counts_visits() && !block.plan.jumps();
        (fits && is_plain && tiles.dimensions() == P::SIZE && P::SIZE <= MOST_NUMBERS).then_some(Self {
            physics,
            block,
            rule,
            tiles,
            behaviour: &learner.behaviour,
            first_weights: &learner.weights,
            step_size: learner.step_size,
            discount: learner.discount.get(),
            actions: sets.actions(),
        })
    }

    /// The best action seldom changes from one step to the next.
    #[inline(always)]
    fn row<'v, L: Lanes>(&self, values: &'v [L; MOST_ACTIONS]) -> Row<'v, L> {
        Row { is_predictable: true, ..Row::new(&values[..self.actions], None, Int::splat(0)) }
    }

    pub fn run<Q: QFunction<P::State>>(
        &self,
        learner: &LearnerState<P::State, Q>,
        observer: &mut dyn Observer<P::State>,
    ) -> Result<()>
    where
        P::State: Observation,
    {
        let mut seeds = self.block.seeds.clone();
        while !seeds.is_empty() {
            let runs = ((seeds.end - seeds.start) as usize).min(MOST_WEIGHTS / self.first_weights.len());
            dispatch(self.block, runs, TileKernel { shared: self, learner, seeds: &mut seeds, observer })?;
        }
        Ok(())
    }
}

/// TileRuns as many of the seeds as there are lanes, and takes them off the range.
struct TileKernel<'a, P: Physics, Q: QFunction<P::State>> {
    learner: &'a LearnerState<P::State, Q>,
    shared: &'a TileBlock<'a, P>,
    seeds: &'a mut Range<u64>,
    observer: &'a mut dyn Observer<P::State>,
}

/// The learner, with one lane's weights.
struct InLane<'a, S, Q: QFunction<S>>(&'a LearnerState<S, Q>, &'a [f64]);

impl<S: Observation, Q: QFunction<S>> ValueFunction<S> for InLane<'_, S, Q> {
    fn parameters(&self) -> Cow<'_, [f64]> {
        self.1.into()
    }

    fn greedy_policy(&self) -> GreedyPolicy<'_, S> {
        self.0.greedy_policy(self.1)
    }
}

impl<P: Physics<State: Observation>, Q: QFunction<P::State>> Kernel for TileKernel<'_, P, Q> {
    type Output = Result<()>;

    fn run<L: Lanes>(self) -> Result<()> {
        let Self { shared, learner, seeds, observer } = self;
        let plan = &shared.block.plan;
        let seeds: Vec<u64> = seeds.take(L::COUNT).collect();
        let mut runs = TileRuns::<L>::new(shared, &seeds);
        let mut checkpoints = vec![0; seeds.len()];
        let mut reported = vec![0; seeds.len()];
        while checkpoints.iter().any(|&taken| taken < plan.checkpoints) {
            // A lane that has finished runs on unwatched.
            let mut goals = L::splat(f64::INFINITY);
            for (lane, &taken) in
                checkpoints.iter().enumerate().filter(|&(_, &taken)| taken < plan.checkpoints)
            {
                goals.set_lane(lane, shared.block.checkpoint(taken) as f64);
            }
            let stretch = shared.block.stretch;
            let most = stretch - runs.tally.lane(0).steps as u64 % stretch;
            L::compiled(
                #[inline(always)]
                || runs.advance(shared, goals, most),
            );
            for (lane, taken) in
                checkpoints.iter_mut().enumerate().filter(|(_, taken)| **taken < plan.checkpoints)
            {
                let tally = runs.tally.lane(lane);
                let snapshot = Snapshot {
                    seed: seeds[lane],
                    learned: &InLane(learner, runs.weights_of(shared, lane)),
                    tally,
                    largest_reward: runs.largest_reward.lane(lane),
                    engine: L::INSTRUCTIONS.name(),
                };
                let is_due = (tally.steps as u64).is_multiple_of(stretch);
                let has_given_up = is_due && observer.gives_up(&snapshot);
                is_due.then(|| tally.check_episode(plan)).transpose()?;
                while *taken < plan.checkpoints
                    && (has_given_up || tally.spent(plan) >= shared.block.checkpoint(*taken) as f64)
                {
                    observer.checkpoint(&snapshot)?;
                    *taken += 1;
                }
                let spent = if has_given_up { plan.budget.amount() } else { tally.spent(plan) as u64 };
                observer.progress(spent - std::mem::replace(&mut reported[lane], spent))?;
            }
        }
        Ok(())
    }
}

/// A run in each lane.
struct TileRuns<L: Lanes> {
    /// Each lane's weights in turn, `stride` apart.
    weights: Aligned<f64>,
    stride: usize,
    first_weights: L::Int,
    rng: Stream<L::Int>,
    tally: Tally<L>,
    largest_reward: L,
    state: [L; MOST_NUMBERS],
    action: L::Int,
    between_episodes: L::Mask,
    /// For each tiling, where the state's weights begin, and the next state's.
    here: Vec<L::Indices>,
    next: Vec<L::Indices>,
    /// The state's row of Q, as the weights now stand.
    values: [L; MOST_ACTIONS],
}

impl<L: Lanes> TileRuns<L> {
    fn new<P>(shared: &TileBlock<P>, seeds: &[u64]) -> Self {
        // An odd number of cache lines keeps lanes from meeting in the same cache sets.
        let stride = ((shared.first_weights.len() + MOST_ACTIONS).div_ceil(8) | 1) * 8;
        let zero = L::Int::splat(0);
        let tilings = shared.tiles.tilings();
        let mut weights = Aligned::new(stride * L::COUNT);
        let mut first_weights = zero;
        let mut rng = Stream::splat(Stream::new(0));
        for lane in 0..L::COUNT {
            weights[lane * stride..][..shared.first_weights.len()].copy_from_slice(shared.first_weights);
            first_weights.set_lane(lane, (lane * stride) as u64);
            rng.set_lane(lane, Stream::new(seeds[lane % seeds.len()]));
        }
        Self {
            weights,
            stride,
            first_weights,
            rng,
            tally: Tally::default(),
            largest_reward: L::splat(0.0),
            state: [L::splat(0.0); MOST_NUMBERS],
            action: zero,
            between_episodes: Mask::splat(true),
            here: vec![L::indices(zero, 1); tilings],
            next: vec![L::indices(zero, 1); tilings],
            values: [L::splat(0.0); MOST_ACTIONS],
        }
    }

    fn weights_of<P>(&self, shared: &TileBlock<P>, lane: usize) -> &[f64] {
        &self.weights[lane * self.stride..][..shared.first_weights.len()]
    }

    /// Steps until some lane reaches its goal, and at most `most` times.
    #[inline(always)]
    fn advance<P: Physics>(&mut self, shared: &TileBlock<P>, goals: L, most: u64) {
        for _ in 0..most {
            self.act(shared);
            self.learn(shared);
            if goals.at_most(self.tally.spent(&shared.block.plan)).any() {
                break;
            }
        }
    }

    #[inline(always)]
    fn act<P: Physics>(&mut self, shared: &TileBlock<P>) {
        let begins = self.between_episodes;
        if begins.any() {
            let mut start = self.state;
            for number in &mut start[..P::SIZE] {
                *number = L::unit(self.rng.draw_where(begins));
            }
            shared.physics.start(&mut start[..P::SIZE]);
            for (number, start) in self.state[..P::SIZE].iter_mut().zip(start) {
                *number = L::select(begins, start, *number);
            }
            self.locate(shared);
        }
        self.values = L::sum_fours(&self.weights, &self.next);
        let chooses = begins | Mask::splat(!matches!(shared.rule, OneStep::Sarsa));
        if chooses.any() {
            let values = self.values;
            self.action =
                Int::select(chooses, self.choose(shared, &shared.row(&values), chooses), self.action);
        }
        std::mem::swap(&mut self.here, &mut self.next);
    }

    #[inline(always)]
    fn learn<P: Physics>(&mut self, shared: &TileBlock<P>) {
        let action = self.action;
        let alpha = shared.step_size.at(self.clocks());
        let (reward, terminated) = shared.physics.advance(&mut self.state[..P::SIZE], L::from_int(action));
        self.tally.step(reward);
        self.largest_reward = self.largest_reward.max(reward.max(L::splat(0.0) - reward));
        self.between_episodes = terminated | self.tally.is_cut(&shared.block.plan);
        self.tally.end_episode(self.between_episodes);

        self.locate(shared);
        let next_values = L::sum_fours(&self.weights, &self.next);
        let mut step = TileStep { runs: self, shared, action, alpha, terminated, next_values };
        shared.rule.learn(reward, shared.discount, &mut step);
    }

    #[inline(always)]
    fn clocks(&self) -> Clocks<L> {
        Clocks { steps: self.tally.steps, episodes: self.tally.episodes, visits: self.tally.steps }
    }

    /// Finds the state's tiles, as `next`.
    #[inline(always)]
    fn locate<P: Physics>(&mut self, shared: &TileBlock<P>) {
        let mut cells = [L::Int::splat(0); MOST_NUMBERS];
        let actions = Int::splat(shared.actions as u64);
        for (axis, cell) in cells[..P::SIZE].iter_mut().enumerate() {
            *cell = shared.tiles.cell(axis, self.state[axis]);
        }
        let bound = self.weights.len() - MOST_ACTIONS + 1;
        for (tiling, places) in self.next.iter_mut().enumerate() {
            let tile = shared.tiles.active(tiling, &cells[..P::SIZE]);
            *places = L::indices(tile.times(actions).plus(self.first_weights), bound);
        }
    }

    #[inline(always)]
    fn choose<P>(&mut self, shared: &TileBlock<P>, row: &Row<L>, chooses: L::Mask) -> L::Int {
        super::state::choose(
            shared.behaviour,
            shared.behaviour.parameter(self.clocks()),
            row,
            self.rng.draw_where(chooses),
        )
    }
}

/// One step of each lane.
struct TileStep<'a, P, L: Lanes> {
    runs: &'a mut TileRuns<L>,
    shared: &'a TileBlock<'a, P>,
    action: L::Int,
    alpha: L,
    terminated: L::Mask,
    next_values: [L; MOST_ACTIONS],
}

impl<P: Physics, L: Lanes> Backup<L> for TileStep<'_, P, L> {
    #[inline(always)]
    fn value(&mut self) -> L {
        self.shared.row(&self.runs.values).at(self.action)
    }

    #[inline(always)]
    fn next_mean(&mut self, policy: Option<&Policy>) -> L {
        let policy = policy.unwrap_or(self.shared.behaviour);
        let mean = policy.mean(policy.parameter(self.runs.clocks()), &self.shared.row(&self.next_values));
        L::select(self.terminated, L::splat(0.0), mean)
    }

    #[inline(always)]
    fn next_action_value(&mut self) -> L {
        let row = self.shared.row(&self.next_values);
        self.runs.action = self.runs.choose(self.shared, &row, !self.terminated);
        L::select(self.terminated, L::splat(0.0), row.at(self.runs.action))
    }

    /// The gradient is 1 on the action's weight in each of the state's tiles.
    #[inline(always)]
    fn ascend(&mut self, amount: L) {
        (self.alpha * amount).add_to_fours(&mut self.runs.weights, &self.runs.here, self.action);
    }
}
