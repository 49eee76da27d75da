//! A Parquet file as rows of text cells, so that the one reader serves it too.

use std::fs::File;
use std::path::Path;

use chrono::{DateTime, NaiveTime, Utc};
use csv::ByteRecord;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{FileReader, SerializedFileReader};

use super::records::{RecordBatch, Refill};

const BATCH: usize = 4096;

pub(super) struct Parquet {
    file: SerializedFileReader<File>,
    next_group: usize,
    /// The rows of the open group that are still to be decoded.
    left: usize,
    /// For each column of the file, its reader if it is wanted.
    readers: Vec<Option<ColumnReader>>,
    cells: Vec<ByteRecord>,
    /// How many rows have been decoded.
    given: u64,
}

impl Parquet {
    pub fn open(path: &Path) -> Result<Self> {
        let file = SerializedFileReader::new(File::open(path)?)?;
        Ok(Self { file, next_group: 0, left: 0, readers: Vec::new(), cells: Vec::new(), given: 0 })
    }

    /// The names of the columns. A struct's fields are such as `state.row`. The index that pandas stores has none.
    pub fn headings(&self) -> ByteRecord {
        let columns = self.file.metadata().file_metadata().schema_descr().columns().iter();
        columns
            .map(|column| {
                if column.max_rep_level() > 0 {
                    column.path().parts()[0].clone()
                } else {
                    column.path().string()
                }
            })
            .map(|name| if name.starts_with("__index") { String::new() } else { name })
            .collect()
    }

    /// A row's line is its number from 1. Only the cells that are wanted are filled in.
    pub fn into_batches(mut self) -> Refill {
        Box::new(move |batch, wanted| self.fill(batch, wanted).map_err(std::io::Error::other))
    }

    fn fill(&mut self, batch: &mut RecordBatch, wanted: &[Option<usize>]) -> Result<()> {
        while self.left == 0 && self.next_group < self.file.num_row_groups() {
            self.open_group(wanted)?;
        }
        batch.clear();
        for row in 0..if self.left > 0 { self.decode()? } else { 0 } {
            self.given += 1;
            batch.push(self.given, self.cells.len(), |place, bytes| {
                bytes.extend_from_slice(self.cells[place].get(row).unwrap_or_default())
            });
        }
        Ok(())
    }

    fn open_group(&mut self, wanted: &[Option<usize>]) -> Result<()> {
        let group = self.file.get_row_group(self.next_group)?;
        let reader = |place: usize| {
            let column = group.metadata().column(place).column_descr();
            let is_decimal = column.converted_type() == ConvertedType::DECIMAL;
            let is_exotic = match column.physical_type() {
                Type::INT96 => true,
                Type::FIXED_LEN_BYTE_ARRAY => !is_decimal,
                _ => false,
            };
            if is_exotic
                || column.max_rep_level() > 0
                || is_decimal && !(0..=38).contains(&column.type_scale().max(column.type_precision()))
            {
                let name = &column.path().parts()[0];
                return Err(ParquetError::General(format!(
                    "the column {name} must hold plain text, numbers or flags"
                )));
            }
            group.get_column_reader(place)
        };
        let readers = (0..group.num_columns())
            .map(|place| wanted.contains(&Some(place)).then(|| reader(place)).transpose());
        self.readers = readers.collect::<Result<_>>()?;
        self.cells.resize_with(self.readers.len(), ByteRecord::new);
        self.left = group.metadata().num_rows() as usize;
        self.next_group += 1;
        Ok(())
    }

    /// Spells out some more rows, and returns how many.
    fn decode(&mut self) -> Result<usize> {
        let rows = self.left.min(BATCH);
        let mut whole = itoa::Buffer::new();
        let mut real = zmij::Buffer::new();
        let columns = self.file.metadata().file_metadata().schema_descr().columns();
        for ((reader, cells), column) in self.readers.iter_mut().zip(&mut self.cells).zip(columns) {
            let kind = column.converted_type();
            let is_decimal = kind == ConvertedType::DECIMAL;
            let scale = column.type_scale().max(0) as usize;
            macro_rules! text {
                ($reader:ident, |$value:ident| $text:expr) => {
                    spell($reader, rows, cells, |$value, cells| cells.push_field($text.as_ref()))?
                };
            }
            match reader {
                Some(ColumnReader::Int32ColumnReader(reader)) if is_decimal => {
                    text!(reader, |units| decimal(&units.to_be_bytes(), scale))
                }
                Some(ColumnReader::Int64ColumnReader(reader)) if is_decimal => {
                    text!(reader, |units| decimal(&units.to_be_bytes(), scale))
                }
                Some(ColumnReader::FixedLenByteArrayColumnReader(reader)) => {
                    text!(reader, |units| decimal(units.data(), scale))
                }
                Some(ColumnReader::ByteArrayColumnReader(reader)) if is_decimal => {
                    text!(reader, |units| decimal(units.data(), scale))
                }
                Some(ColumnReader::Int32ColumnReader(reader)) if kind == ConvertedType::UINT_32 => {
                    text!(reader, |number| whole.format(*number as u32))
                }
                Some(ColumnReader::Int64ColumnReader(reader)) if kind == ConvertedType::UINT_64 => {
                    text!(reader, |number| whole.format(*number as u64))
                }
                Some(ColumnReader::Int32ColumnReader(reader)) if kind == ConvertedType::DATE => {
                    text!(reader, |days| moment(DateTime::from_timestamp(i64::from(*days) * 86_400, 0)))
                }
                Some(ColumnReader::Int64ColumnReader(reader))
                    if let Some(LogicalType::Timestamp(timestamp)) = column.logical_type_ref() =>
                {
                    text!(reader, |ticks| moment(match timestamp.unit {
                        TimeUnit::MILLIS => DateTime::from_timestamp_millis(*ticks),
                        TimeUnit::MICROS => DateTime::from_timestamp_micros(*ticks),
                        TimeUnit::NANOS => Some(DateTime::from_timestamp_nanos(*ticks)),
                    }))
                }
                Some(ColumnReader::BoolColumnReader(reader)) => {
                    text!(reader, |flag| if *flag { "True" } else { "False" })
                }
                Some(ColumnReader::Int32ColumnReader(reader)) => {
                    text!(reader, |number| whole.format(*number))
                }
                Some(ColumnReader::Int64ColumnReader(reader)) => {
                    text!(reader, |number| whole.format(*number))
                }
                Some(ColumnReader::FloatColumnReader(reader)) => {
                    text!(reader, |number| if number.is_nan() { "" } else { real.format(*number) })
                }
                Some(ColumnReader::DoubleColumnReader(reader)) => {
                    text!(reader, |number| if number.is_nan() { "" } else { real.format(*number) })
                }
                Some(ColumnReader::ByteArrayColumnReader(reader)) => text!(reader, |bytes| bytes.data()),
                _ => {}
            }
        }
        self.left -= rows;
        Ok(rows)
    }
}

/// A decimal that is stored as its units, in big-endian two's complement.
fn decimal(units: &[u8], scale: usize) -> String {
    let sign = -i128::from(units.first().is_some_and(|&byte| byte >= 128));
    let units = units.iter().fold(sign, |number, &byte| number << 8 | i128::from(byte));
    let digits = format!("{:01$}", units.unsigned_abs(), scale + 1);
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    format!("{}{whole}{}{fraction}", if units < 0 { "-" } else { "" }, if scale > 0 { "." } else { "" })
}

/// A date, with its time unless that is midnight.
fn moment(moment: Option<DateTime<Utc>>) -> String {
    match moment.map(|moment| moment.naive_utc()) {
        Some(moment) if moment.time() == NaiveTime::MIN => moment.date().to_string(),
        moment => moment.map(|moment| moment.to_string()).unwrap_or_default(),
    }
}

/// Replaces `cells` with the next rows of a column. A null is a blank.
fn spell<T: DataType>(
    reader: &mut ColumnReaderImpl<T>,
    rows: usize,
    cells: &mut ByteRecord,
    mut push: impl FnMut(&T::T, &mut ByteRecord),
) -> Result<()> {
    let mut levels = Vec::new();
    let mut values = Vec::new();
    if reader.read_records(rows, Some(&mut levels), None, &mut values)?.0 < rows {
        return Err(ParquetError::EOF("a column is shorter than its group".into()));
    }
    let filled = levels.iter().max().copied().unwrap_or(0);
    let mut values = values.iter();
    cells.clear();
    for row in 0..rows {
        match levels.get(row).is_none_or(|&level| level == filled).then(|| values.next()).flatten() {
            Some(value) => push(value, cells),
            None => cells.push_field(b""),
        }
    }
    Ok(())
}
