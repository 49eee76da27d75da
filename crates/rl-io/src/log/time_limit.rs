//! A column headed `done`, which many environments set at a time limit as well as at an ending.

use foldhash::HashSet;

use super::columns::{LastRow, LogColumns, TERMINATED};
use super::raw::{Raw, States};
use super::{BLANK, Question};

/// A time limit shows as at least so many episodes of the greatest length, and so many times those a step shorter.
const PILE: usize = 3;

/// Flags the longest episodes as truncated if the user says that they were cut, and asks if they look it.
pub(super) fn settle(raw: &mut Raw, told: &LogColumns) -> Result<(), Question> {
    if !raw.truncated.is_empty() || told.last_row == Some(LastRow::Ends) {
        return Ok(());
    }
    let episodes = raw.runs(|row| raw.terminated[row]);
    let longest = episodes.iter().map(|rows| rows.len()).max().unwrap_or(0);
    let last_rows = |length: usize| {
        let rows = episodes.iter().filter(move |rows| rows.len() == length).map(|rows| rows.end - 1);
        rows.filter(|&row| raw.terminated[row])
    };
    let at_limit = Vec::from_iter(last_rows(longest));
    if told.last_row == Some(LastRow::Cut) {
        raw.truncated = vec![false; raw.len()];
        at_limit.iter().for_each(|&row| raw.truncated[row] = true);
        raw.notes.push(format!(
            "Episodes that were taken to be cut by a time limit of {longest} rows: {}",
            at_limit.len()
        ));
        return Ok(());
    }

    let is_pile = |count: usize| longest > 1 && count >= PILE * last_rows(longest - 1).count().max(1);
    if told.given()[TERMINATED].is_some() || !is_pile(at_limit.len()) {
        return Ok(());
    }
    match count_that_could_go_on(raw, &at_limit) {
        doubtful if is_pile(doubtful) => Err(format!(
            "{doubtful} of its {} episodes are done after exactly {longest} rows, as a time limit would make them; pass \
             --last-row cut if that is one, or --last-row ends if they really ended",
            episodes.len()
        )),
        _ => Ok(()),
    }
}

/// How many of some last rows stop where other episodes go on.
fn count_that_could_go_on(raw: &Raw, last_rows: &[usize]) -> usize {
    let States::Labelled { here, next, .. } = &raw.states else { return last_rows.len() };
    // A next state that only starts episodes is a reset, and says nothing of where the last one stopped.
    let place = |row: usize| if next.is_empty() { (here[row], raw.actions[row]) } else { (next[row], BLANK) };
    let mut passed = HashSet::default();
    (0..raw.len()).filter(|&row| !raw.terminated[row]).for_each(|row| _ = passed.insert(place(row)));
    last_rows.iter().filter(|&&row| passed.contains(&place(row))).count()
}
