//! The order of a log's rows, and where one episode gives way to the next.

use super::{BLANK, Raw};
use crate::table::simplified;

/// Common headings of a column that identifies the episode's subject, besides any that ends in `id`.
const ID_HEADINGS: [&str; 9] =
    ["patient", "machine", "customer", "user", "subject", "unit", "game", "run", "session"];

impl Raw {
    /// The rows, episode by episode. They are reordered only when asked, or when the data leave no doubt.
    pub(super) fn sequence(&mut self) -> Result<Vec<u32>, String> {
        if self.episodes.is_empty() && !self.states.has_next() && !self.trusts_file {
            self.find_episodes()?;
        }
        if self.episodes.is_empty() && !self.states.has_next() && !self.is_order_named {
            self.require_rising()?;
        }
        let has_next = self.states.has_next();
        let heading = self.order_heading.clone();
        let episode = |row: u32| self.episodes.get(row as usize);
        let mut rows = Vec::from_iter(0..self.actions.len() as u32);
        if !self.episodes.is_sorted() {
            rows.sort_by_key(|&row| episode(row));
        }
        let first = |rows: &[u32], holds: &dyn Fn(usize, usize) -> bool| {
            let found = rows
                .array_windows()
                .find(|&&[row, other]| episode(row) == episode(other) && holds(row as usize, other as usize));
            found.map(|&[_, other]| other + 1)
        };
        if self.order.is_empty() || self.episodes.is_empty() && !self.is_order_named {
            let note = "Rows were taken in the order of the file; if that is not the order of events, name a column with --order";
            self.notes.extend((!has_next && !self.spare.is_empty()).then(|| note.into()));
            self.order.clear();
            return Ok(rows);
        }

        let order = &self.order;
        let goes_back = |row: usize, other: usize| {
            order[row].partial_cmp(&order[other]).is_none_or(|ordering| ordering.is_gt())
        };
        if let Some(fall) = first(&rows, &goes_back) {
            if has_next && first(&rows, &|row, other| !self.states.leads_to(row, other)).is_none() {
                return Ok(rows);
            } else if let Some(row) = order.iter().position(|time| time.is_nan()) {
                let advice = "write dates so, or name another column with --order, or pass --order none if each episode's rows are oldest first";
                return Err(format!(
                    "in row {}, its {heading} is not a number, or a date as clear as 2026-03-09; {advice}",
                    row + 1
                ));
            }
            rows.sort_by(|&a, &b| {
                episode(a).cmp(&episode(b)).then(order[a as usize].total_cmp(&order[b as usize]))
            });
            // A plain number headed `time` or `day` may be a duration, or a day of the month.
            let counts_from_one_start = first(&rows, &|row, other| order[other] != order[row] + 1.0)
                .is_none()
                && rows
                    .chunk_by(|&a, &b| episode(a) == episode(b))
                    .all(|own| order[own[0] as usize] == order[rows[0] as usize])
                && !["day", "week", "month"].contains(&&*simplified(heading.as_bytes()));
            let follows_on =
                has_next && first(&rows, &|row, other| !self.states.leads_to(row, other)).is_none();
            let is_a_time =
                !self.is_order_guessed && (self.has_dates || self.counts_steps() || counts_from_one_start);
            if !self.is_order_named && !is_a_time && !follows_on {
                return Err(format!(
                    "its {heading} goes back at row {fall}; pass --order \"{heading}\" to put the rows in its order, or --order none if each episode's rows are oldest first"
                ));
            }
            self.notes.push(format!("Rows were put in order of {heading}"));
        } else if !self.counts_steps() {
            return Ok(rows);
        }
        match first(&rows, &|row, other| order[row] == order[other]).filter(|_| !has_next) {
            Some(row) => Err(format!(
                "row {row} has the episode and the {heading} of another, so what followed what is unclear"
            )),
            None => Ok(rows),
        }
    }

    /// Whether the order column numbers the steps, so that a gap in it is a missing row.
    pub(super) fn counts_steps(&self) -> bool {
        !self.order.is_empty() && ["step", "timestep"].contains(&&*simplified(self.order_heading.as_bytes()))
    }

    /// With no next states, transitions come from row order alone. Refuses a log with an unused id column, and
    /// starts a new episode wherever a step counter resets.
    fn find_episodes(&mut self) -> Result<(), String> {
        let advice = "name the column that tells episodes apart with --episode; or pass --episode row if each row is one, \
                      or --episode none if each row follows the last";
        let is_id = |heading: &&String| {
            let words = heading.to_lowercase();
            ID_HEADINGS.contains(&words.trim())
                || words.split([' ', '_', '-', '.']).next_back() == Some("id")
                || heading.ends_with("ID")
                || heading.ends_with("Id")
        };
        if let Some(owner) = self.spare.iter().find(is_id) {
            return Err(format!(
                "it has no episode or next state column, and `{owner}` may say whose each row is; {advice}"
            ));
        }
        if self.counts_steps()
            && self.order.array_windows().all(|&[step, next]| next == step + 1.0 || next == self.order[0])
        {
            let ends = self.order.array_windows().scan(0, |episode, &[step, next]| {
                *episode += u32::from(next != step + 1.0);
                Some(*episode)
            });
            self.episodes = [0].into_iter().chain(ends).collect();
        }
        Ok(())
    }

    /// Refuses a time that decreases, since it could be either a new episode or a row out of order.
    fn require_rising(&self) -> Result<(), String> {
        let stops = |row: usize| self.actions[row] == BLANK || self.is_flagged(row);
        let goes_back = |(row, &[time, next]): (usize, &[f64; 2])| {
            !stops(row) && (next < time || next == time && self.counts_steps())
        };
        let heading = &self.order_heading;
        match self.order.array_windows().enumerate().position(goes_back) {
            Some(row) => Err(format!(
                "it has no episode or next state column, and its {heading} does not rise at row {}; name the column that \
                 tells episodes apart with --episode, or pass --order \"{heading}\" to put the rows in its order, or \
                 --order none if each row follows the last",
                row + 2
            )),
            None => Ok(()),
        }
    }
}
