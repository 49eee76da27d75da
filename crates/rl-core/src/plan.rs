use std::collections::BTreeSet;
use std::num::NonZeroU64;

use serde::{Deserialize, Serialize};

use crate::lanes::{Lanes, Mask, exp, ln};
use crate::{Discount, Error, Result};

/// How long a run lasts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Budget {
    /// This many steps.
    Steps(u64),
    /// This many episodes.
    Episodes(u64),
}

impl Budget {
    /// The number of steps or episodes.
    pub fn amount(self) -> u64 {
        let (Self::Steps(amount) | Self::Episodes(amount)) = self;
        amount
    }
}

/// How a run is conducted: its length, what cuts its episodes short, and how often it is measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Plan {
    /// How long it lasts.
    pub budget: Budget,
    /// The most steps in an episode.
    pub time_limit: Option<NonZeroU64>,
    /// The number of steps between calls of [`Environment::restart`](crate::Environment::restart).
    pub restart_every: Option<NonZeroU64>,
    /// Whether every episode begins with a restart and a uniformly random action.
    pub exploring_starts: bool,
    /// How many times a sweep measures it, at even intervals. The last is at its end.
    pub checkpoints: usize,
}

impl Plan {
    /// When a run counts episodes, one that lasts this many steps is taken never to end.
    pub const LONGEST_EPISODE: u64 = 100_000_000;

    /// A run of this many steps.
    pub const fn steps(steps: u64) -> Self {
        Self {
            budget: Budget::Steps(steps),
            time_limit: None,
            restart_every: None,
            exploring_starts: false,
            checkpoints: 1,
        }
    }

    /// A run of this many episodes.
    pub const fn episodes(episodes: u64) -> Self {
        Self { budget: Budget::Episodes(episodes), ..Self::steps(0) }
    }

    /// Truncates each episode after this many steps; 0 for never.
    pub const fn with_time_limit(self, steps: u64) -> Self {
        Self { time_limit: NonZeroU64::new(steps), ..self }
    }

    /// Restarts after every so many steps; 0 for never.
    pub const fn with_restarts_every(self, steps: u64) -> Self {
        Self { restart_every: NonZeroU64::new(steps), ..self }
    }

    /// Restarts every 1/(1 − γ) steps, and at least every 100, so that every state is visited.
    pub fn with_restarts(self, discount: Discount) -> Self {
        self.with_restarts_every(discount.horizon() as u64)
    }

    /// Begins every episode at a random reachable state, with a uniformly random action.
    pub const fn with_exploring_starts(self) -> Self {
        Self { exploring_starts: true, ..self }
    }

    /// Whether some episodes begin away from the start.
    pub const fn jumps(&self) -> bool {
        self.exploring_starts || self.restart_every.is_some()
    }

    /// Whether some episodes are cut short.
    pub const fn cuts(&self) -> bool {
        self.time_limit.is_some() || self.restart_every.is_some()
    }

    /// Measures the run this many times: at least once, and at most once a step or episode.
    pub fn with_checkpoints(self, checkpoints: usize) -> Self {
        Self { checkpoints: (checkpoints as u64).min(self.budget.amount()).max(1) as usize, ..self }
    }

    /// The steps or episodes that have passed at a checkpoint, numbered from 0.
    pub fn checkpoint(&self, index: usize) -> u64 {
        (u128::from(self.budget.amount()) * (index as u128 + 1) / self.checkpoints as u128) as u64
    }

    /// Some counts of steps or episodes as checkpoints: those within the run, in order, and then its end.
    pub fn listed(&self, counts: impl IntoIterator<Item = u64>) -> Vec<u64> {
        let end = self.budget.amount();
        let within = BTreeSet::from_iter(counts.into_iter().filter(|count| (1..end).contains(count)));
        within.into_iter().chain([end]).collect()
    }

    /// So many checkpoints from `first` to the run's end, each the same multiple of the last. Those that would round to
    /// one count are moved apart, while there is room.
    pub fn log_spaced(&self, count: usize, first: u64) -> Vec<u64> {
        let first = first.max(1) as f64;
        let span = ln(self.budget.amount().max(1) as f64 / first);
        let mut last = 0;
        self.listed((1..count).map(|place| {
            let exact = first * exp(span * (place - 1) as f64 / (count - 1) as f64);
            last = (exact.round() as u64).max(last + 1);
            last
        }))
    }
}

/// What a run has done so far, in each lane. Counts are whole numbers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tally<L = f64> {
    /// Steps taken.
    pub steps: L,
    /// Episodes that have stopped, for any reason.
    pub episodes: L,
    /// The reward of those episodes, undiscounted.
    #[serde(rename = "banked")]
    pub finished_return: L,
    earned: L,
    episode_start: L,
    last_restart: L,
}

impl<L: Lanes> Default for Tally<L> {
    #[inline(always)]
    fn default() -> Self {
        let zero = L::splat(0.0);
        Self {
            steps: zero,
            episodes: zero,
            finished_return: zero,
            earned: zero,
            episode_start: zero,
            last_restart: zero,
        }
    }
}

impl<L: Lanes> Tally<L> {
    /// Counts a step.
    #[inline(always)]
    pub fn step(&mut self, reward: L) {
        self.steps = self.steps + 1.0;
        self.earned = self.earned + reward;
    }

    /// Where the plan cuts the episode short, after the step just counted.
    #[inline(always)]
    pub fn is_cut(&self, plan: &Plan) -> L::Mask {
        self.is_due(self.episode_start, plan.time_limit) | self.is_due(self.last_restart, plan.restart_every)
    }

    /// How many steps, up to `most`, until a lane might be cut short or reach a goal in steps.
    #[inline(always)]
    pub fn steps_to_deadline(&self, plan: &Plan, goals: L, most: u64) -> u64 {
        let mut deadline = self.steps + most as f64;
        if let Budget::Steps(_) = plan.budget {
            deadline = deadline.min(goals);
        }
        for (since, period) in
            [(self.episode_start, plan.time_limit), (self.last_restart, plan.restart_every)]
        {
            if let Some(period) = period {
                deadline = deadline.min(since + period.get() as f64);
            }
        }
        (deadline - self.steps).reduce_min() as u64
    }

    /// Counts the end of an episode where the mask holds.
    #[inline(always)]
    pub fn end_episode(&mut self, ended: L::Mask) {
        self.episodes = self.episodes.add_where(ended, L::splat(1.0));
        self.finished_return = L::select(ended, self.earned, self.finished_return);
        self.episode_start = L::select(ended, self.steps, self.episode_start);
    }

    /// Returns where the next episode begins with a restart, and counts it.
    #[inline(always)]
    pub fn take_restart(&mut self, plan: &Plan) -> L::Mask {
        let due = self.is_due(self.last_restart, plan.restart_every);
        self.last_restart = L::select(due, self.steps, self.last_restart);
        due
    }

    #[inline(always)]
    fn is_due(&self, since: L, period: Option<NonZeroU64>) -> L::Mask {
        match period {
            Some(period) => (since + period.get() as f64).at_most(self.steps),
            None => Mask::splat(false),
        }
    }

    /// How much of the budget is spent.
    #[inline(always)]
    pub fn spent(&self, plan: &Plan) -> L {
        match plan.budget {
            Budget::Steps(_) => self.steps,
            Budget::Episodes(_) => self.episodes,
        }
    }

    /// One lane's tally.
    pub fn lane(&self, lane: usize) -> Tally {
        let [steps, episodes, finished_return, earned, episode_start, last_restart] =
            { *self }.fields().map(|field| field.lane(lane));
        Tally { steps, episodes, finished_return, earned, episode_start, last_restart }
    }

    /// Sets one lane back to nothing.
    pub fn clear_lane(&mut self, lane: usize) {
        self.fields().into_iter().for_each(|field| field.set_lane(lane, 0.0));
    }

    fn fields(&mut self) -> [&mut L; 6] {
        let Self { steps, episodes, finished_return, earned, episode_start, last_restart } = self;
        [steps, episodes, finished_return, earned, episode_start, last_restart]
    }
}

impl Tally {
    /// The mean undiscounted return of the episodes that have stopped.
    pub fn mean_return(&self) -> Option<f64> {
        (self.episodes > 0.0).then(|| self.finished_return / self.episodes)
    }

    /// The mean reward of a step.
    pub fn reward_per_step(&self) -> Option<f64> {
        (self.steps > 0.0).then(|| self.earned / self.steps)
    }

    /// The steps of the episodes that have stopped.
    pub fn finished_steps(&self) -> f64 {
        self.episode_start
    }

    /// Refuses to wait any longer for an episode that a run needs to end.
    pub fn check_episode(&self, plan: &Plan) -> Result<()> {
        let is_unlimited = matches!(plan.budget, Budget::Episodes(_)) && plan.time_limit.is_none();
        if is_unlimited && self.steps - self.episode_start >= Plan::LONGEST_EPISODE as f64 {
            return Err(Error::EndlessEpisode(Plan::LONGEST_EPISODE));
        }
        Ok(())
    }
}
