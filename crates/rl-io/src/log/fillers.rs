//! The row that a vector environment adds after each ending, while it resets.

use foldhash::HashSet;

use super::{BLANK, Raw, States};

/// So many endings in a row, each with a filler, are no accident.
const FEWEST_FILLERS: usize = 3;

impl Raw {
    /// Takes out the rows that follow endings, if the data show that no action was really taken in them. Such a row
    /// begins where the episode stopped, pays nothing, and leads to the next episode's start.
    pub(super) fn without_fillers(&mut self, mut sequence: Vec<u32>) -> Vec<u32> {
        let after_stops = sequence.array_windows().filter(|&&[row, _]| self.is_flagged(row as usize));
        let pairs = Vec::from_iter(after_stops.map(|pair| pair.map(|row| row as usize)));
        let could_be_filler = |&[stop, row]: &[usize; 2]| {
            self.rewards[row] == 0.0
                && self.actions[row] != BLANK
                && !self.is_flagged(row)
                && (!self.states.has_next() || self.states.leads_to(stop, row))
        };
        if pairs.len() < FEWEST_FILLERS || !pairs.iter().all(could_be_filler) {
            return sequence;
        }
        let fillers = HashSet::from_iter(pairs.iter().map(|&[_, row]| row));
        if self.are_unlike_starts(&sequence, &pairs, &fillers) {
            sequence.retain(|&row| !fillers.contains(&(row as usize)));
            self.notes.push(format!(
                "Rows that only reset the environment after an ending were left out: {}",
                fillers.len()
            ));
        }
        sequence
    }

    /// Real first rows can look like fillers too, where a log gives the next start as an ending's next state. The log's
    /// own first row tells them apart, since no ending comes before it.
    fn are_unlike_starts(&self, sequence: &[u32], pairs: &[[usize; 2]], fillers: &HashSet<usize>) -> bool {
        let first = sequence[0] as usize;
        let States::Labelled { here, .. } = &self.states else {
            return self.states.has_next() && self.rewards[first] != 0.0;
        };
        let is_filler = |row: u32| fillers.contains(&(row as usize));
        let acted_in = HashSet::from_iter(
            sequence.iter().filter(|&&row| !is_filler(row)).map(|&row| here[row as usize]),
        );
        let mut after_endings =
            pairs.iter().filter(|&&[stop, _]| self.terminated.get(stop) == Some(&true)).peekable();
        let is_at_ends =
            after_endings.peek().is_some() && after_endings.all(|&[_, row]| !acted_in.contains(&here[row]));
        let leads_to_start = |&[row, next]: &[u32; 2]| is_filler(row) && here[next as usize] == here[first];
        is_at_ends && sequence.array_windows().any(leads_to_start)
            || self.states.has_next()
                && self
                    .rewards
                    .iter()
                    .enumerate()
                    .all(|(row, &reward)| reward != 0.0 || fillers.contains(&row))
    }

    /// Whether a row is marked as its episode's last.
    pub(super) fn is_flagged(&self, row: usize) -> bool {
        [&self.terminated, &self.truncated].iter().any(|flags| flags.get(row) == Some(&true))
    }
}
