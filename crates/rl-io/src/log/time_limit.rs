//! A column headed `done`, which many environments set at a time limit as well as at an ending.

use foldhash::HashSet;

use super::{BLANK, LastRow, Raw, States};

/// A time limit shows as at least so many episodes of the greatest length, and so many times those a step shorter.
const PILE: usize = 3;

impl Raw {
    /// Flags the longest episodes as truncated if the user says that they were cut, and asks if they look it.
    pub(super) fn settle_time_limit(&mut self, sequence: &[u32]) -> Result<(), String> {
        if !self.is_done
            || self.terminated.is_empty()
            || !self.truncated.is_empty()
            || self.last_row == Some(LastRow::Ends)
        {
            return Ok(());
        }
        let goes_on = |&row: &u32, &next: &u32| {
            !self.terminated[row as usize]
                && self.episodes.get(row as usize) == self.episodes.get(next as usize)
        };
        let episodes = Vec::from_iter(sequence.chunk_by(goes_on));
        let longest = episodes.iter().map(|rows| rows.len()).max().unwrap_or(0);
        let last_rows = |length: usize| {
            let rows =
                episodes.iter().filter(move |rows| rows.len() == length).filter_map(|rows| rows.last());
            rows.map(|&row| row as usize).filter(|&row| self.terminated[row])
        };
        let at_limit = Vec::from_iter(last_rows(longest));
        if self.last_row == Some(LastRow::Cut) {
            self.truncated = vec![false; self.terminated.len()];
            at_limit.iter().for_each(|&row| self.truncated[row] = true);
            self.notes.push(format!(
                "Episodes that were taken to be cut by a time limit of {longest} rows: {}",
                at_limit.len()
            ));
            return Ok(());
        }

        let doubtful = self.count_that_could_go_on(&at_limit, sequence);
        if self.is_terminated_named || longest < 2 || doubtful < PILE * last_rows(longest - 1).count().max(1)
        {
            return Ok(());
        }
        Err(format!(
            "{doubtful} of its {} episodes are done after exactly {longest} rows, as a time limit would make them; pass \
             --last-row cut if that is one, or --last-row ends if they really ended",
            episodes.len()
        ))
    }

    /// How many of some last rows stop where other episodes go on.
    fn count_that_could_go_on(&self, last_rows: &[usize], sequence: &[u32]) -> usize {
        let States::Labelled { here, next, .. } = &self.states else { return last_rows.len() };
        let rows = || sequence.iter().map(|&row| row as usize).filter(|&row| !self.terminated[row]);
        // A next state that only starts episodes is a reset, and says nothing of where the last one stopped.
        let place =
            |row: usize| if next.is_empty() { (here[row], self.actions[row]) } else { (next[row], BLANK) };
        let passed = HashSet::from_iter(rows().map(place));
        last_rows.iter().filter(|&&row| passed.contains(&place(row))).count()
    }
}
