//! The one reader of tables.

mod cells;
mod frame;
mod header;
#[cfg(feature = "parquet")]
mod parquet;
mod records;

use std::io::{Cursor, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use frame::{Cells, Frame};
pub(crate) use header::{Column, simplified};

use self::cells::Marks;
use self::header::Header;
use self::records::{Record, RecordBatch, Refill};
use crate::error::quoted;
use crate::labels::Interner;
use crate::text::has_extension;
use crate::{Error, Input, Result};

/// How much of a file is searched for its header.
const HEAD_BYTES: u64 = 1 << 18;

/// Reads tables: comma-, semicolon- or tab-separated, in UTF-8 or UTF-16, and gzipped if named `.gz`; or Parquet.
///
/// The settings matter only for a file that could be read in two ways, which is otherwise refused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reader {
    /// The decimal mark. The other mark then groups thousands.
    pub decimal: Option<Decimal>,
    /// What to make of labels that differ only in letter case.
    pub letter_case: Option<LetterCase>,
}

/// A decimal mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decimal {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

/// Whether `Worn` and `worn` are one label.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LetterCase {
    /// They are two.
    Keep,
    /// They are one, spelt as it first appears.
    Ignore,
}

/// An open table, positioned at one of its rows. Cells are addressed by their index in the list of columns.
pub(crate) struct OpenTable {
    path: PathBuf,
    columns: Vec<Column>,
    header: Header,
    refill: Refill,
    batch: RecordBatch,
    /// The present record, and how many of the batch's have been read.
    record: Record,
    read: usize,
    marks: Marks,
    /// The tables that follow this one, from the last.
    parts_left: Vec<Input>,
    reader: Reader,
}

impl OpenTable {
    pub fn open(input: &Input, columns: &[Column], reader: &Reader) -> Result<Self> {
        let (first, others) = input.parts();
        let table = Self::under(first, columns, reader, |head| Header::find(first.name(), head, columns))?;
        Ok(Self { parts_left: others.iter().rev().cloned().collect(), reader: *reader, ..table })
    }

    /// Goes on in another table, which must have the same columns in any order.
    #[cold]
    fn go_on_in(&mut self, part: &Input) -> Result<()> {
        let named = |(index, usual): (usize, &Column)| {
            if self.has(index) { Column::named(self.heading(index)) } else { usual.clone().optional() }
        };
        let columns = Vec::from_iter(self.columns.iter().enumerate().map(named));
        let next = Self::open(part, &columns, &self.reader)?;
        if let Some(extra) = (0..columns.len()).find(|&index| next.has(index) && !self.has(index)) {
            let reason = format_args!(
                "it has the column {}, and {} does not",
                quoted(next.heading(extra)),
                self.path.display()
            );
            return Err(Error::in_file(part.name(), reason));
        }
        *self = Self {
            columns: std::mem::take(&mut self.columns),
            parts_left: std::mem::take(&mut self.parts_left),
            reader: self.reader,
            ..next
        };
        Ok(())
    }

    /// A table of only numbers, whatever its header. It has no columns until it [adopts](Self::adopt) them.
    pub fn of_numbers(input: &Input, reader: &Reader) -> Result<Self> {
        Self::under(input, &[], reader, |head| {
            Header::above_numbers(head).map_err(|reason| Error::in_file(input.name(), reason))
        })
    }

    fn under(
        input: &Input,
        columns: &[Column],
        reader: &Reader,
        find: impl FnOnce(&[u8]) -> Result<Header>,
    ) -> Result<Self> {
        let path = input.name();
        if let Some(frame) = input.frame()? {
            return Self::of_frame(path, frame, columns, reader);
        }
        if has_extension(path, "parquet") {
            return Self::of_parquet(path, columns);
        }
        let mut text = input.text()?;
        let mut head = Vec::new();
        (&mut text).take(HEAD_BYTES).read_to_end(&mut head).map_err(Error::reading(path))?;
        let header = find(&head)?;
        let refill = records::of_text(Cursor::new(head).chain(text), header.delimiter)
            .map_err(Error::reading(path))?;
        let mut table = Self::new(path, columns, header, refill, reader.decimal);
        for _ in 0..table.header.first_row {
            table.read_record()?;
        }
        Ok(table)
    }

    /// `path` is only its name.
    fn of_frame(path: &Path, frame: Arc<Frame>, columns: &[Column], reader: &Reader) -> Result<Self> {
        let headings = frame.columns.iter().map(|(heading, _)| heading).collect();
        let header = Header::among(path, [(0, b',', headings)].into_iter(), columns)?;
        Ok(Self::new(path, columns, header, frame.batches(), reader.decimal.or(Some(Decimal::Point))))
    }

    fn new(
        path: &Path,
        columns: &[Column],
        header: Header,
        refill: Refill,
        decimal: Option<Decimal>,
    ) -> Self {
        let marks = Marks::new(decimal, header.delimiter);
        let batch = RecordBatch::default();
        let record = Record::default();
        Self {
            path: path.into(),
            columns: columns.into(),
            header,
            refill,
            batch,
            record,
            read: 0,
            marks,
            parts_left: Vec::new(),
            reader: Reader::default(),
        }
    }

    #[cfg(feature = "parquet")]
    fn of_parquet(path: &Path, columns: &[Column]) -> Result<Self> {
        let file = parquet::Parquet::open(path).map_err(|error| Error::in_file(path, error))?;
        let header = Header::among(path, [(0, b',', file.headings())].into_iter(), columns)?;
        Ok(Self::new(path, columns, header, file.into_batches(), Some(Decimal::Point)))
    }

    #[cfg(not(feature = "parquet"))]
    fn of_parquet(path: &Path, _: &[Column]) -> Result<Self> {
        Err(Error::in_file(path, "reading Parquet needs the feature `parquet` of rl-io"))
    }

    /// What a column goes by if the table has no header.
    pub fn unnamed(place: usize) -> String {
        format!("column {}", place + 1)
    }

    /// Gives a column that the table lacks one that was [passed over](Self::other_headings).
    pub fn assign(&mut self, column: usize, heading: &str) {
        self.header.places[column] = self.header.headings.iter().position(|other| other == heading);
    }

    /// Makes columns of some that were [passed over](Self::other_headings), and returns their indices.
    pub fn adopt(&mut self, headings: &[String]) -> Range<usize> {
        let first = self.columns.len();
        let Header { headings: all, places, .. } = &mut self.header;
        for heading in headings {
            places
                .push((0..all.len()).find(|&place| all[place] == *heading && !places.contains(&Some(place))));
            self.columns.push(Column::named(heading));
        }
        first..self.columns.len()
    }

    /// The number that an interner has for a cell, which must not be blank.
    #[inline(always)]
    pub fn label(&self, column: usize, interner: &mut Interner) -> Result<usize> {
        let cell = self.filled(column)?;
        interner.intern(cell).map_err(|reason| {
            self.error(format_args!("its {} {} {reason}", self.columns[column].name, quoted(cell)))
        })
    }

    /// Adds the numbers in some columns to a list. Each must be finite.
    #[inline]
    pub fn finite_numbers(&mut self, columns: Range<usize>, numbers: &mut Vec<f64>) -> Result<()> {
        for column in columns {
            numbers.push(self.finite_number(column)?);
        }
        Ok(())
    }

    #[inline(always)]
    pub fn finite_number(&mut self, column: usize) -> Result<f64> {
        match self.number(column)? {
            number if number.is_finite() => Ok(number),
            _ => Err(self.error(format_args!("its {} is not finite", self.columns[column].name))),
        }
    }

    /// Moves to the next row that is not blank, and returns whether there is one.
    #[inline(always)]
    pub fn advance(&mut self) -> Result<bool> {
        while self.read_record()? {
            if self.record.cells > self.header.headings.len() {
                self.refuse_extra_cells()?;
            }
            if self.record.lines[1] > self.record.lines[0] + 1 {
                self.refuse_swallowed_rows()?;
            }
            if self.cells().any(|cell| !cells::trim(cell).is_empty()) {
                return Ok(true);
            }
        }
        self.finish_part()
    }

    #[cold]
    fn finish_part(&mut self) -> Result<bool> {
        if let Some((line, reason)) = self.marks.doubt() {
            return Err(self.error_at(line, reason));
        }
        let Some(part) = self.parts_left.pop() else { return Ok(false) };
        self.go_on_in(&part)?;
        self.advance()
    }

    #[inline]
    fn read_record(&mut self) -> Result<bool> {
        if self.read == self.batch.records.len() {
            (self.refill)(&mut self.batch, &self.header.places).map_err(Error::reading(&self.path))?;
            self.record.cells = 0;
            self.read = 0;
        }
        let Some(&record) = self.batch.records.get(self.read) else { return Ok(false) };
        self.record = record;
        self.read += 1;
        Ok(true)
    }

    #[inline]
    fn cells(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.record.cells).map(|place| self.batch.cell(&self.record, place))
    }

    fn refuse_extra_cells(&self) -> Result<()> {
        if self.cells().skip(self.header.headings.len()).all(|cell| cells::trim(cell).is_empty()) {
            return Ok(());
        }
        Err(self.error(format_args!(
            "it has {} cells, and the header has {}; put quotes round a cell that holds {:?}",
            self.record.cells,
            self.header.headings.len(),
            char::from(self.header.delimiter),
        )))
    }

    /// A cell in quotes may run over several lines, but lines that are rows of this table mean that a quote is astray.
    #[cold]
    fn refuse_swallowed_rows(&self) -> Result<()> {
        let is_row = |line: &[u8]| {
            let cells = || line.split(|&byte| byte == self.header.delimiter);
            let is_number = |cell| Marks::new(None, self.header.delimiter).read(cells::trim(cell), 0).is_ok();
            cells().count() == self.header.headings.len() && cells().any(is_number)
        };
        let broken = self.cells().filter(|cell| cell.contains(&b'\n'));
        match broken.flat_map(|cell| cell.split(|&byte| byte == b'\n')).any(is_row) {
            true => Err(self.error("a quote opens here and takes in the rows below; close it, or remove it")),
            false => Ok(()),
        }
    }

    pub fn has(&self, column: usize) -> bool {
        self.header.places[column].is_some()
    }

    /// A column's heading, as written.
    pub fn heading(&self, column: usize) -> &str {
        self.header.places[column].map_or("", |place| &self.header.headings[place])
    }

    /// The headings of the columns that are passed over.
    pub fn other_headings(&self) -> Vec<String> {
        let others = self
            .header
            .headings
            .iter()
            .enumerate()
            .filter(|&(place, _)| !self.header.places.contains(&Some(place)));
        others.map(|(_, heading)| heading.clone()).filter(|heading| !heading.is_empty()).collect()
    }

    /// A cell without the spaces round it. It is empty if the row or the table lacks it.
    #[inline(always)]
    pub fn cell(&self, column: usize) -> &[u8] {
        let Some(place) = self.header.places[column] else { return &[] };
        cells::trim(self.batch.cell(&self.record, place))
    }

    /// A cell that must not be blank.
    #[inline(always)]
    pub fn filled(&self, column: usize) -> Result<&[u8]> {
        match self.cell(column) {
            [] => Err(self.error(format_args!("its {} is blank", self.columns[column].name))),
            cell => Ok(cell),
        }
    }

    /// A number, perhaps infinite but never NaN.
    #[inline(always)]
    pub fn number(&mut self, column: usize) -> Result<f64> {
        let cell = self.filled(column)?;
        match self.marks.read_plain(cell) {
            Some(number) => Ok(number),
            None => self.marked_number(column),
        }
    }

    #[cold]
    fn marked_number(&mut self, column: usize) -> Result<f64> {
        let cell = self.cell(column).to_vec();
        let line = self.line();
        let number = self.marks.read(&cell, line);
        number.map_err(|reason| {
            self.error(format_args!("its {} {} {reason}", self.columns[column].name, quoted(cell)))
        })
    }

    /// A yes or a no. A blank is a no.
    #[inline(always)]
    pub fn flag(&self, column: usize) -> Result<bool> {
        let cell = self.cell(column);
        let name = &self.columns[column].name;
        let unknown = || {
            self.error(format_args!(
                "its {name} is {}; write 1 or 0, true or false, or yes or no",
                quoted(cell)
            ))
        };
        cells::flag(cell).ok_or_else(unknown)
    }

    /// Whether a comma inside a cell can be a decimal mark.
    pub fn has_decimal_commas(&self) -> bool {
        self.header.delimiter != b','
    }

    pub fn line(&self) -> u64 {
        // The reader notes where a record starts before it skips blank lines, so count back from its end.
        let inner_breaks = self.cells().flatten().filter(|&&byte| byte == b'\n').count();
        let [first, last] = self.record.lines;
        last.saturating_sub(u64::from(!self.header.has_returns) + inner_breaks as u64).max(first)
    }

    /// An error about the present row.
    #[cold]
    pub fn error(&self, reason: impl ToString) -> Error {
        self.error_at(self.line(), reason)
    }

    pub fn error_at(&self, line: u64, reason: impl ToString) -> Error {
        Error::Line { path: self.path.clone(), line, reason: reason.to_string() }
    }
}
