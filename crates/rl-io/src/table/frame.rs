//! Tables that are already in memory.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::cell::Cell;
use super::gather::{Task, Tasks};
use super::piece::{Block, Sink};
use crate::Error;

/// The rows that are decoded at a time, so that they stay in the cache.
pub(super) const BLOCK_ROWS: usize = 1 << 14;

/// A table that is already in memory, such as a data frame. It is read as its file would be,
/// except that the line in an error is the row's number from 1. A column headed `""` is pandas' index.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Frame {
    /// Each column's heading and cells. A column that is shorter than another ends in blanks.
    pub columns: Vec<(String, Cells)>,
}

/// One column of a [`Frame`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Cells {
    /// NaN is a blank.
    Numbers(Vec<f64>),
    /// Whole numbers.
    Integers(Vec<i64>),
    /// For each row, a place in a list of texts. One outside the list is a blank.
    Texts(Vec<i64>, Vec<String>),
    /// Made by [`Frame::push_arrow`].
    #[cfg(feature = "arrow")]
    Arrow(super::arrow::ArrowCells),
}

impl Cells {
    fn len(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Integers(wholes) | Self::Texts(wholes, _) => wholes.len(),
            #[cfg(feature = "arrow")]
            Self::Arrow(cells) => cells.len(),
        }
    }

    fn give(&self, rows: Range<usize>, sink: &mut Sink) -> Result<(), String> {
        let held = rows.start.min(self.len())..rows.end.min(self.len());
        let blanks = rows.len() - held.len();
        match self {
            Self::Numbers(numbers) => sink.take(numbers[held].iter().map(|&number| Cell::double(number))),
            Self::Integers(wholes) => sink.take(wholes[held].iter().map(|&whole| Cell::Integer(whole))),
            Self::Texts(places, texts) => {
                let text = |&place: &i64| {
                    texts.get(place as usize).map_or(Cell::Blank, |text| Cell::text(text.as_bytes()))
                };
                sink.take(places[held].iter().map(text))
            }
            #[cfg(feature = "arrow")]
            Self::Arrow(cells) => cells.give(held, sink)?,
        }
        sink.take(std::iter::repeat_n(Cell::Blank, blanks));
        Ok(())
    }
}

/// Some of a frame's rows.
struct Slice {
    frame: Arc<Frame>,
    rows: Range<usize>,
}

impl Block for Slice {
    fn rows(&self) -> usize {
        self.rows.len()
    }

    fn width(&self) -> usize {
        self.frame.columns.len()
    }

    fn line(&self, row: usize) -> u64 {
        (self.rows.start + row) as u64 + 1
    }

    fn give(&self, place: usize, rows: Range<usize>, sink: &mut Sink) -> Result<(), String> {
        let (heading, cells) = &self.frame.columns[place];
        let given = cells.give(self.rows.start + rows.start..self.rows.start + rows.end, sink);
        given.map_err(|reason| format!("in its column {heading}, {reason}"))
    }
}

pub(super) fn tasks(name: &Path, frame: Arc<Frame>) -> Tasks {
    let rows = frame.columns.iter().map(|(_, cells)| cells.len()).max().unwrap_or(0);
    let name = Arc::<Path>::from(name);
    Box::new((0..rows).step_by(BLOCK_ROWS).map(move |first| {
        let slice = Slice { frame: frame.clone(), rows: first..rows.min(first + BLOCK_ROWS) };
        let name = name.clone();
        let task: Task =
            Box::new(move |piece| piece.add(&slice).map_err(|reason| Error::in_file(&name, reason)));
        Ok(task)
    }))
}
