//! Whether the first rows of a log's episodes are really where episodes start. Every estimate rests on that.

use foldhash::HashMap;

use super::BLANK;
use super::episodes::Join;
use super::raw::{Raw, States};

/// Fewer breaks than this are no evidence of anything.
const FEWEST_BREAKS: f64 = 10.0;
/// The share of rows or starts that may be wrong.
const TOLERATED: f64 = 0.05;

/// Why they are not, if so. `ends` says which rows terminate.
pub(super) fn disorder(raw: &mut Raw, joins: &[Join], ends: &[bool]) -> Option<&'static str> {
    let count = |wanted: Join| {
        // Counted in 32 bits, which vectorises well.
        joins.iter().zip(ends).map(|(&join, &ends)| u32::from((join == wanted) & !ends)).sum::<u32>() as usize
    };
    let gaps = count(Join::Gap);
    let breaks = count(Join::Breaks);
    raw.notes.extend(
        (gaps > 0).then(|| format!("Rows that do not follow on from the last of their episode: {gaps}")),
    );
    raw.notes.extend((breaks > 0).then(|| {
        format!("Episodes that begin only because a row does not start where the last led: {breaks}")
    }));
    if gaps as f64 > TOLERATED * joins.len() as f64 {
        Some(
            "the rows of its episodes do not follow on from one another; check for missing rows, or name the column that orders them with --order",
        )
    } else if breaks as f64 <= FEWEST_BREAKS {
        None
    } else if 2.0 * breaks as f64 > breaks_if_shuffled(raw, joins, ends) {
        Some(
            "rows follow on from the last little more than by chance, as if they were shuffled, so it does not show where episodes start; name their column with --episode",
        )
    } else {
        are_breaks_unlike_starts(raw, joins, ends).then_some(
            "rows seem to be missing: after a break, episodes go on from states in which no others start; name their column with --episode",
        )
    }
}

/// With few states, many rows follow on by chance.
fn breaks_if_shuffled(raw: &Raw, joins: &[Join], ends: &[bool]) -> f64 {
    let ongoing =
        (0..joins.len()).filter(|&row| !ends[row] && matches!(joins[row], Join::Follows | Join::Breaks));
    let States::Labelled { here, next, .. } = &raw.states else { return ongoing.count() as f64 };
    let rows_in = counts(here.iter().copied());
    let share = |state| rows_in.get(&state).unwrap_or(&0.0) / here.len() as f64;
    ongoing.filter(|&row| next[row] != BLANK).map(|row| 1.0 - share(next[row])).sum()
}

/// Compares the states after breaks with those after sure stops.
fn are_breaks_unlike_starts(raw: &Raw, joins: &[Join], ends: &[bool]) -> bool {
    let States::Labelled { here, .. } = &raw.states else { return false };
    let after = |is_guess: bool| {
        let stops = (0..joins.len() - 1).filter(move |&row| {
            joins[row].is_last() && (joins[row] == Join::Breaks && !ends[row]) == is_guess
        });
        stops.map(|row| here[row + 1])
    };
    let sure = counts(after(false).chain([here[0]]));
    let sure_starts: f64 = sure.values().sum();
    let guesses = after(true).count() as f64;
    // By Good and Turing's rule, the states seen once say how often a real start is in a new one.
    let new_share = (sure.values().filter(|&&count| count == 1.0).count() as f64 + 3.0) / sure_starts;
    let unlike = after(true).filter(|state| !sure.contains_key(state)).count() as f64;
    unlike - 2.0 * new_share * guesses > FEWEST_BREAKS.max(TOLERATED * (sure_starts + guesses))
}

fn counts(states: impl Iterator<Item = u32>) -> HashMap<u32, f64> {
    let mut counts = HashMap::default();
    states.for_each(|state| *counts.entry(state).or_default() += 1.0);
    counts
}
