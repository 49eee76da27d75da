//! From a log's columns to its episodes.

use std::path::Path;

use ndarray::{Array2, Axis};
use rl_core::{Batch, Ending, Labels, Log, Logged};

use super::{BLANK, Content, LastRow, LogFile, Raw, States};
use crate::{Error, Result};

/// A row with an action, in its place in its episode.
#[derive(Clone, Copy)]
struct EpisodeRow {
    row: u32,
    /// The row whose state is this one's next, if the file has no next states; otherwise blank.
    successor: u32,
    ending: Option<Ending>,
}

/// What had to be inferred, and for how many rows.
#[derive(Default)]
struct Inferred {
    ends: usize,
    unfinished: usize,
    /// Breaks in the chain: within an episode, and taken for the start of a new one.
    breaks: usize,
    cuts: usize,
}

impl States {
    pub(super) fn has_next(&self) -> bool {
        match self {
            Self::Labelled { next, .. } => !next.is_empty(),
            Self::Numeric { next, .. } => !next.is_empty(),
        }
    }

    #[inline]
    fn is_next_blank(&self, row: usize) -> bool {
        match self {
            Self::Labelled { next, .. } => next[row] == BLANK,
            Self::Numeric { next, width, .. } => next[row * width].is_nan(),
        }
    }

    /// Whether one row's next state is another's state.
    #[inline]
    pub(super) fn leads_to(&self, row: usize, other: usize) -> bool {
        match self {
            Self::Labelled { here, next, .. } => next[row] == here[other],
            Self::Numeric { here, next, width, .. } => {
                next[row * width..][..*width] == here[other * width..][..*width]
            }
        }
    }
}

impl Raw {
    pub(super) fn assemble(mut self, path: &Path) -> Result<LogFile> {
        if self.actions.len() > rl_core::MAX_SIZE {
            return Err(Error::in_content(path)(rl_core::Error::TooLarge("rows")));
        }
        let rows = self.actions.len();
        let mut inferred = Inferred::default();
        let steps = self.sequence().and_then(|sequence| {
            let sequence = self.without_fillers(sequence);
            self.settle_time_limit(&sequence)?;
            self.last_row = self.settle_last_row(&sequence)?;
            self.steps(&sequence, &mut inferred)
        });
        let steps = steps.map_err(|reason| Error::in_file(path, reason))?;
        self.note(&inferred);
        let ongoing = steps.iter().filter(|step| step.ending != Some(Ending::Terminated)).count();
        let disorder = if inferred.breaks * 20 > rows {
            Some(
                "the rows of its episodes do not follow on from one another; check for missing rows, or name the column that orders them with --order",
            )
        } else {
            (inferred.cuts * 2 > ongoing.max(20)).then_some("most rows do not follow on from the last, so it does not show where episodes start; name their column with --episode")
        };
        let holds_costs = self.holds_costs;
        let notes = std::mem::take(&mut self.notes);
        Ok(LogFile {
            content: self.content(&steps).map_err(Error::in_content(path))?,
            rows,
            holds_costs,
            disorder,
            notes,
        })
    }

    fn steps(&self, sequence: &[u32], inferred: &mut Inferred) -> Result<Vec<EpisodeRow>, String> {
        let has_next = self.states.has_next();
        let acts = self.states_that_act();
        let has_episodes = !self.episodes.is_empty();
        let mut steps = Vec::with_capacity(sequence.len());
        let counts_steps = !has_next && self.counts_steps();
        for (place, row) in sequence.iter().map(|&row| row as usize).enumerate() {
            let following = sequence.get(place + 1).map(|&other| other as usize);
            let following = following.filter(|&other| self.episodes.get(other) == self.episodes.get(row));
            // A row with no action closes its episode, and may hold its flags.
            let closing = following.filter(|&other| self.actions[other] == BLANK);
            let flag = |flags: &[bool]| {
                !flags.is_empty() && (flags[row] || closing.is_some_and(|other| flags[other]))
            };
            let is_closing = self.actions[row] == BLANK;
            let is_flagged = flag(&self.terminated);
            let truncated = flag(&self.truncated);
            if has_episodes
                && following.is_some()
                && (is_closing || (is_flagged || truncated) && closing.is_none())
            {
                let (fault, advice) = match is_closing {
                    true => {
                        ("has no action", "if doing nothing is an action, give it a name such as `nothing`")
                    }
                    false => ("is flagged as its episode's last", "remove them"),
                };
                let row = row + 1;
                return Err(format!(
                    "row {row} {fault}, and more rows of that episode follow; {advice}, or pass --episode none if its name is used again"
                ));
            } else if is_closing {
                continue;
            }

            let skips =
                counts_steps && following.is_some_and(|other| self.order[other] > self.order[row] + 1.0);
            let is_blank = !has_next || self.states.is_next_blank(row);
            let successor = if truncated { closing } else { following }
                .filter(|_| is_blank && !skips && (has_episodes || !has_next));
            let is_broken = !is_blank && following.is_some_and(|other| !self.states.leads_to(row, other));
            let is_last = following.is_none()
                || closing.is_some()
                || !has_episodes && (is_broken || has_next && is_blank);
            let is_shown = !is_blank || successor.is_some();
            let never_acts = || match &self.states {
                States::Labelled { here, next, .. } => {
                    !acts[successor.map_or_else(|| next[row], |other| here[other]) as usize]
                }
                States::Numeric { .. } => false,
            };
            let terminated = match self.last_row {
                _ if !self.terminated.is_empty() => is_flagged && !(self.is_done && truncated),
                _ if truncated || !is_last => false,
                Some(last_row) => last_row == LastRow::Ends,
                None => !is_shown || never_acts(),
            };

            let is_flagless = !terminated && !truncated;
            inferred.ends += usize::from(terminated && self.terminated.is_empty());
            inferred.breaks += usize::from(!is_last && is_flagless && (is_broken || skips));
            inferred.cuts += usize::from(is_last && is_flagless && is_broken);
            inferred.unfinished += usize::from(!terminated && !is_shown);
            steps.push(EpisodeRow {
                row: row as u32,
                successor: successor.filter(|_| !terminated).map_or(BLANK, |other| other as u32),
                ending: if terminated {
                    Some(Ending::Terminated)
                } else {
                    (is_last || truncated).then_some(Ending::Truncated)
                },
            });
        }
        Ok(steps)
    }

    /// For each labelled state, whether some row acts in it; empty if flags make that needless.
    fn states_that_act(&self) -> Vec<bool> {
        let (States::Labelled { here, next, .. }, true) = (&self.states, self.terminated.is_empty()) else {
            return Vec::new();
        };
        let states = here
            .iter()
            .chain(next)
            .filter(|&&state| state != BLANK)
            .max()
            .map_or(0, |&last| last as usize + 1);
        let mut acts = vec![false; states];
        here.iter()
            .zip(&self.actions)
            .filter(|&(_, &action)| action != BLANK)
            .for_each(|(&state, _)| acts[state as usize] = true);
        acts
    }

    fn note(&mut self, &Inferred { ends, unfinished, breaks, cuts }: &Inferred) {
        let closing = self.actions.iter().filter(|&&action| action == BLANK).count();
        let fate = match self.states {
            States::Labelled { .. } => {
                "are taken to have gone where other rows of their state and action went"
            }
            States::Numeric { .. } => "are left out",
        };
        let is_one_episode = self.episodes.is_empty()
            && self.terminated.is_empty()
            && !self.states.has_next()
            && !self.trusts_file;
        let is_missing = |name: &&String| ["NA", "NaN", "nan", "#N/A", "NULL"].contains(&name.as_str());
        let missing = match &self.states {
            States::Labelled { labels: Labels::Named(names), .. } => names.iter().find(is_missing),
            _ => None,
        };
        let notes = [
            (
                is_one_episode,
                "All rows were taken for one episode; if each is a separate decision, pass --episode row"
                    .into(),
            ),
            (
                self.terminated.is_empty(),
                format!(
                    "There is no column of endings. Last rows taken for endings, which --last-row can change: {ends}"
                ),
            ),
            (closing > 0, format!("Rows with no action only show where the row before led: {closing}")),
            (unfinished > 0, format!("Rows that do not end, and show no next state, {fate}: {unfinished}")),
            (breaks > 0, format!("Rows that do not follow on from the last of their episode: {breaks}")),
            (
                cuts > 0,
                format!("Episodes that begin only because a row does not start where the last led: {cuts}"),
            ),
            (
                missing.is_some(),
                format!("{} was taken for the name of a state", missing.map_or("", String::as_str)),
            ),
        ];
        self.notes.extend(notes.into_iter().filter(|&(applies, _)| applies).map(|(_, note)| note));
    }

    fn content(self, steps: &[EpisodeRow]) -> rl_core::Result<Content> {
        let Self { states, actions, action_labels, rewards, propensities, .. } = self;
        match states {
            States::Labelled { here, next, labels } => {
                let logged = |&EpisodeRow { row, successor, ending }: &EpisodeRow| {
                    let next_state = here
                        .get(successor as usize)
                        .or(next.get(row as usize))
                        .copied()
                        .filter(|&next| next != BLANK);
                    Logged {
                        state: here[row as usize],
                        action: actions[row as usize],
                        reward: rewards[row as usize],
                        next_state,
                        ending,
                    }
                };
                let mut log = Log::new(steps.iter().map(logged))?.with_labels(labels, action_labels)?;
                if !propensities.is_empty() {
                    log = log.with_propensities(
                        steps.iter().map(|step| propensities[step.row as usize]).collect(),
                    )?;
                }
                Ok(Content::Labelled(log))
            }
            States::Numeric { here, next, width, names } => {
                let array = |values: Vec<f64>| {
                    Array2::from_shape_vec((values.len() / width, width), values).expect("rows are whole")
                };
                let here = array(here);
                let next = array(next);
                let is_shown = |step: &EpisodeRow| {
                    step.successor != BLANK
                        || next.get((step.row as usize, 0)).is_some_and(|value| !value.is_nan())
                };
                let mut steps: Vec<&EpisodeRow> = steps
                    .iter()
                    .filter(|step| step.ending == Some(Ending::Terminated) || is_shown(step))
                    .collect();
                // A batch has no order, so arrays that lose no row can be kept as they are.
                steps.sort_by_key(|step| step.row);
                let rows: Vec<usize> = steps.iter().map(|step| step.row as usize).collect();
                let kept = |array: Array2<f64>| {
                    if rows.len() == array.nrows() { array } else { array.select(Axis(0), &rows) }
                };
                let mut next = if next.is_empty() { Array2::zeros((rows.len(), width)) } else { kept(next) };
                for (place, step) in steps.iter().enumerate().filter(|(_, step)| step.successor != BLANK) {
                    next.row_mut(place).assign(&here.row(step.successor as usize));
                }
                let (actions, labels) =
                    without_gaps(rows.iter().map(|&row| actions[row]).collect(), &action_labels);
                let terminated = steps.iter().map(|step| step.ending == Some(Ending::Terminated)).collect();
                let batch = Batch::new(
                    kept(here),
                    actions,
                    rows.iter().map(|&row| rewards[row]).collect(),
                    next,
                    terminated,
                )?;
                Ok(Content::Numeric { batch, actions: labels, columns: names })
            }
        }
    }
}

/// Renumbers actions, if some were only on rows that were left out.
fn without_gaps(mut actions: Vec<u32>, labels: &Labels) -> (Vec<u32>, Labels) {
    let mut taken = actions.clone();
    taken.sort_unstable();
    taken.dedup();
    actions.iter_mut().for_each(|action| *action = taken.partition_point(|other| other < action) as u32);
    (actions, taken.iter().map(|&action| labels.get(action as usize)).collect())
}
