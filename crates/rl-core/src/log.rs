use std::ops::Range;

use crate::{ActionSets, Ending, Error, Labels, MAX_SIZE, Model, Plan, PolicyTable, Result, Run, Transition};

/// Episodes of a finite problem, as someone logged them.
///
/// A state has only the actions that the log shows in it. An episode whose last row did not terminate was
/// truncated.
#[derive(Clone, Debug)]
pub struct Log {
    rows: Vec<Logged>,
    /// Each row's pair.
    pairs: Vec<u32>,
    sets: ActionSets,
    /// Where each episode starts, and then the number of rows.
    starts: Vec<u32>,
    propensities: Vec<f64>,
    state_labels: Labels,
    action_labels: Labels,
}

/// One row of a [`Log`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Logged {
    /// Where the decision was made.
    pub state: u32,
    /// What was done.
    pub action: u32,
    /// What it paid.
    pub reward: f64,
    /// Where it led. A row that is not terminated lacks this if the log stops before showing it.
    pub next_state: Option<u32>,
    /// Why the episode stopped here, if it did.
    pub ending: Option<Ending>,
}

impl Logged {
    /// Whether nothing more could be earned after it.
    #[inline]
    pub fn is_terminated(&self) -> bool {
        self.ending == Some(Ending::Terminated)
    }

    /// The row as a transition, unless it goes on to a state that the log does not show.
    pub fn transition(&self) -> Option<Transition> {
        let next_state = self.next_state.or(self.is_terminated().then_some(self.state))? as usize;
        let Self { state, action, reward, ending, .. } = *self;
        Some(Transition { state: state as usize, action: action as usize, reward, next_state, ending })
    }
}

impl From<Transition> for Logged {
    fn from(Transition { state, action, reward, next_state, ending }: Transition) -> Self {
        let narrow = |number: usize| u32::try_from(number).unwrap_or(u32::MAX);
        Self {
            state: narrow(state),
            action: narrow(action),
            reward,
            next_state: Some(narrow(next_state)),
            ending,
        }
    }
}

impl Log {
    /// From rows in the order in which they happened. An episode lasts up to a row with an ending.
    pub fn new(rows: impl IntoIterator<Item: Into<Logged>>) -> Result<Self> {
        let mut rows: Vec<Logged> = rows.into_iter().map(Into::into).collect();
        rows.last_mut().ok_or(Error::EmptyLog)?.ending.get_or_insert(Ending::Truncated);
        let mut last_state = 0;
        let mut last_action = 0;
        let mut starts = vec![0];
        for (index, row) in rows.iter().enumerate() {
            if !row.reward.is_finite() {
                return Err(Error::NotFinite { what: "the rewards", row: index, value: row.reward });
            }
            last_state = last_state.max(row.state).max(row.next_state.unwrap_or(0));
            last_action = last_action.max(row.action);
            if row.ending.is_some() {
                starts.push(index as u32 + 1);
            }
        }
        if rows.len().max(last_state.max(last_action) as usize + 1) > MAX_SIZE {
            return Err(Error::TooLarge("rows, states or actions"));
        }
        let (sets, pairs) = number_pairs(&rows, last_state as usize + 1, last_action as usize + 1);
        let state_labels = Labels::Numbered;
        let action_labels = Labels::Numbered;
        Ok(Self { rows, pairs, sets, starts, propensities: Vec::new(), state_labels, action_labels })
    }

    /// Follows a policy in a model, and logs its propensities too.
    pub fn collect(model: &Model, policy: &PolicyTable, plan: Plan, seed: u64) -> Result<Self> {
        let mut run = Run::new(plan, seed);
        let mut agent = policy.clone();
        let mut simulator = model.simulator()?;
        let mut rows = Vec::<Logged>::new();
        while !run.is_finished() {
            rows.push(run.step(&mut agent, &mut simulator).into());
            run.tally().check_episode(&plan)?;
        }
        let propensities =
            rows.iter().map(|row| policy.probability(row.state as usize, row.action as usize)).collect();
        Self::new(rows)?
            .with_propensities(propensities)?
            .with_labels(model.state_labels().clone(), model.action_labels().clone())
    }

    /// Gives each row the probability with which its action was chosen.
    pub fn with_propensities(self, propensities: Vec<f64>) -> Result<Self> {
        if propensities.len() != self.rows.len() {
            return Err(Error::Shape {
                what: "the list of propensities",
                found: vec![propensities.len()],
                expected: vec![self.rows.len()],
            });
        }
        match propensities.iter().find(|&&chance| !(chance > 0.0 && chance <= 1.0)) {
            Some(&value) => {
                Err(Error::OutOfRange { name: "a propensity", value, allowed: "above 0, and at most 1" })
            }
            None => Ok(Self { propensities, ..self }),
        }
    }

    /// Names the states and actions. The log then has as many as there are names.
    pub fn with_labels(self, state_labels: Labels, action_labels: Labels) -> Result<Self> {
        let states = state_labels.covering("state", self.sets.states())?;
        let sets = self.sets.widened(states, action_labels.covering("action", self.sets.actions())?);
        Ok(Self { sets, state_labels, action_labels, ..self })
    }

    /// The same log with every reward's sign turned.
    pub fn negated(mut self) -> Self {
        self.rows.iter_mut().for_each(|row| row.reward = 0.0 - row.reward);
        self
    }

    /// Every row, episode by episode.
    #[inline]
    pub fn rows(&self) -> &[Logged] {
        &self.rows
    }

    /// Each row's pair in the [action sets](Self::action_sets).
    #[inline]
    pub fn pairs(&self) -> &[u32] {
        &self.pairs
    }

    /// The actions that the log shows in each state.
    #[inline]
    pub fn action_sets(&self) -> &ActionSets {
        &self.sets
    }

    /// The rows of each episode.
    pub fn episodes(&self) -> impl ExactSizeIterator<Item = Range<usize>> + Clone + '_ {
        self.starts.windows(2).map(|ends| ends[0] as usize..ends[1] as usize)
    }

    /// Each row's propensity, if they were logged.
    pub fn propensities(&self) -> Option<&[f64]> {
        (!self.propensities.is_empty()).then_some(&self.propensities)
    }

    /// What the states are called.
    pub fn state_labels(&self) -> &Labels {
        &self.state_labels
    }

    /// What the actions are called.
    pub fn action_labels(&self) -> &Labels {
        &self.action_labels
    }
}

/// The pairs that some rows show, and the pair of each row.
fn number_pairs(rows: &[Logged], states: usize, actions: usize) -> (ActionSets, Vec<u32>) {
    let key = |row: &Logged| u64::from(row.state) * actions as u64 + u64::from(row.action);
    // A table of all pairs is quicker than sorting, where it is no larger than the log.
    let mut numbers = vec![
        0_u32;
        if states.saturating_mul(actions) <= (4 * rows.len()).min(MAX_SIZE) {
            states * actions
        } else {
            0
        }
    ];
    let mut small_keys = Vec::new();
    let keys: Vec<u64> = if numbers.is_empty() {
        let mut keys: Vec<u64> = rows.iter().map(key).collect();
        keys.sort_unstable();
        keys.dedup();
        keys
    } else {
        // The rows are passed over only once, since they are eight times the size of their keys.
        small_keys.extend(rows.iter().map(|row| key(row) as u32));
        small_keys.iter().for_each(|&key| numbers[key as usize] = 1);
        (0..numbers.len() as u64).filter(|&key| numbers[key as usize] == 1).collect()
    };
    let pairs = keys.iter().map(|key| ((key / actions as u64) as u32, (key % actions as u64) as u32));
    let sets = ActionSets::of_sorted_pairs(pairs, states, actions);
    if numbers.is_empty() {
        let pair =
            |row: &Logged| sets.pair(row.state as usize, row.action as usize).unwrap_or_default() as u32;
        let pairs = rows.iter().map(pair).collect();
        return (sets, pairs);
    }
    keys.iter().zip(0..).for_each(|(&key, pair)| numbers[key as usize] = pair);
    small_keys.iter_mut().for_each(|key| *key = numbers[*key as usize]);
    (sets, small_keys)
}
