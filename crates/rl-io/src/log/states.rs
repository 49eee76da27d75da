//! The labels of states or actions, from one column or several.

use std::ops::Range;

use foldhash::HashMap;
use rl_core::Labels;

use super::BLANK;
use crate::Result;
use crate::labels::Interner;
use crate::table::OpenTable;

pub(super) struct Labeller {
    /// One for each column.
    parts: Vec<Interner>,
    /// With several columns, the number of each combination of their labels.
    combinations: HashMap<Vec<u32>, u32>,
    combination: Vec<u32>,
}

impl Labeller {
    pub fn new(columns: usize, interner: impl Fn() -> Interner) -> Self {
        Self {
            parts: (0..columns).map(|_| interner()).collect(),
            combinations: HashMap::default(),
            combination: Vec::new(),
        }
    }

    /// The number of the label in some columns of the present row.
    #[inline(always)]
    pub fn label(&mut self, table: &OpenTable, columns: Range<usize>) -> Result<u32> {
        if let [only] = &mut self.parts[..] {
            return Ok(table.label(columns.start, only)? as u32);
        }
        self.combination.clear();
        for (column, part) in columns.zip(&mut self.parts) {
            self.combination.push(table.label(column, part)? as u32);
        }
        let unused = self.combinations.len() as u32;
        Ok(match self.combinations.get(&self.combination) {
            Some(&number) => number,
            None => *self.combinations.entry(self.combination.clone()).or_insert(unused),
        })
    }

    /// Puts the states in their final order, renumbers some lists of them, and returns their labels.
    pub fn finish(self, lists: [&mut [u32]; 2]) -> Labels {
        let mut parts: Vec<(Labels, Vec<u32>)> =
            self.parts.into_iter().map(|part| part.finish(|number| number)).collect();
        let (labels, numbers) = if parts.len() == 1 {
            parts.swap_remove(0)
        } else {
            let renumbered = |old: Vec<u32>| {
                Vec::from_iter(old.iter().zip(&parts).map(|(&old, (_, new))| new[old as usize]))
            };
            let mut states: Vec<_> =
                self.combinations.into_iter().map(|(old, number)| (renumbered(old), number)).collect();
            states.sort_unstable();
            let mut numbers = vec![0; states.len()];
            states.iter().zip(0..).for_each(|(&(_, old), new)| numbers[old as usize] = new);
            let label = |(state, _): &(Vec<u32>, u32)| {
                let names = state.iter().zip(&parts).map(|(&part, (labels, _))| labels.get(part as usize));
                Vec::from_iter(names.map(|name| name.replace('\\', r"\\").replace('|', r"\|"))).join("|")
            };
            (states.iter().map(label).collect(), numbers)
        };
        lists.into_iter().for_each(|list| renumber(list, &numbers));
        labels
    }
}

fn renumber(list: &mut [u32], numbers: &[u32]) {
    list.iter_mut().for_each(|old| *old = *numbers.get(*old as usize).unwrap_or(&BLANK));
}
