//! Parquet files, a group of rows at a time.

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatch;
use csv::ByteRecord;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use parquet::errors::{ParquetError, Result};

use super::arrow::Leaf;
use super::frame::BLOCK_ROWS;
use super::gather::{Task, Tasks};
use super::piece::{Block, Piece, Sink};
use crate::Error;

pub(super) struct Parquet {
    path: PathBuf,
    metadata: ArrowReaderMetadata,
    /// Each with the place of its column in the file.
    leaves: Vec<(usize, Leaf)>,
}

impl Parquet {
    pub fn open(path: &Path) -> Result<Self> {
        let metadata = ArrowReaderMetadata::load(&File::open(path)?, Default::default())?;
        let mut file = Self { path: path.into(), metadata, leaves: Vec::new() };
        for (column, field) in file.metadata.schema().clone().fields().iter().enumerate() {
            // Only its rows show how long a column's lists are.
            let first_rows = match field.data_type().is_nested() {
                true => file.reader(&[column])?.with_batch_size(BLOCK_ROWS).build()?.next().transpose()?,
                false => None,
            };
            let samples = first_rows.as_ref().map_or(&[][..], RecordBatch::columns);
            // The index that pandas stores has no heading.
            let heading = if field.name().starts_with("__index") { "" } else { field.name() };
            file.leaves.extend(
                Leaf::all_of(heading, field.data_type(), samples).into_iter().map(|leaf| (column, leaf)),
            );
        }
        Ok(file)
    }

    pub fn headings(&self) -> ByteRecord {
        self.leaves.iter().map(|(_, leaf)| &leaf.heading).collect()
    }

    /// Only the leaves at some places are read.
    pub fn tasks(self: Arc<Self>, places: impl Iterator<Item = usize>) -> Tasks {
        let mut columns = Vec::from_iter(places.map(|place| self.leaves[place].0));
        columns.sort_unstable();
        columns.dedup();
        let mut rows_before = 0;
        Box::new((0..self.metadata.metadata().num_row_groups()).map(move |group| {
            let first_line = rows_before + 1;
            let file = self.clone();
            let columns = columns.clone();
            rows_before += self.metadata.metadata().row_group(group).num_rows() as u64;
            let task: Task = Box::new(move |piece| {
                file.read_group(group, &columns, first_line, piece).map_err(|error| match error {
                    ParquetError::General(reason) => Error::in_file(&file.path, reason),
                    error => Error::in_file(&file.path, error),
                })
            });
            Ok(task)
        }))
    }

    fn read_group(
        &self,
        group: usize,
        columns: &[usize],
        mut first_line: u64,
        piece: &mut Piece,
    ) -> Result<()> {
        piece.reserve(self.metadata.metadata().row_group(group).num_rows() as usize);
        for batch in self.reader(columns)?.with_row_groups(vec![group]).with_batch_size(BLOCK_ROWS).build()? {
            let batch = Batch { batch: batch?, columns, leaves: &self.leaves, first_line };
            piece.add(&batch).map_err(ParquetError::General)?;
            first_line += batch.rows() as u64;
            if piece.is_full() {
                break;
            }
        }
        Ok(())
    }

    /// Each reader opens the file for itself, since handles that are cloned share their position.
    fn reader(&self, columns: &[usize]) -> Result<ParquetRecordBatchReaderBuilder<File>> {
        let projection = ProjectionMask::roots(self.metadata.parquet_schema(), columns.iter().copied());
        let file = File::open(&self.path)?;
        Ok(ParquetRecordBatchReaderBuilder::new_with_metadata(file, self.metadata.clone())
            .with_projection(projection))
    }
}

struct Batch<'a> {
    batch: RecordBatch,
    /// The file's columns that it holds.
    columns: &'a [usize],
    leaves: &'a [(usize, Leaf)],
    first_line: u64,
}

impl Block for Batch<'_> {
    fn rows(&self) -> usize {
        self.batch.num_rows()
    }

    fn width(&self) -> usize {
        self.leaves.len()
    }

    fn line(&self, row: usize) -> u64 {
        self.first_line + row as u64
    }

    fn give(&self, place: usize, rows: Range<usize>, sink: &mut Sink) -> Result<(), String> {
        let (column, leaf) = &self.leaves[place];
        let Ok(index) = self.columns.binary_search(column) else { return Ok(()) };
        let given = leaf.give(self.batch.column(index).slice(rows.start, rows.len()), sink);
        given.map_err(|reason| format!("in its column {}, {reason}", leaf.heading))
    }
}
