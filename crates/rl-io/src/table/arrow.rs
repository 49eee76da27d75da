//! Arrow's arrays, in which Parquet files and other libraries' frames arrive.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type, Int32Type, Int64Type, UInt64Type};
use arrow_array::{Array, ArrayAccessor, ArrayRef, UInt64Array};
use arrow_cast::cast;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{ArrowError, DataType, TimeUnit};
use arrow_select::take::take;

use super::cell::Cell;
use super::piece::Sink;
use super::{Cells, Frame};

type Result<T> = std::result::Result<T, ArrowError>;

/// A column of a [`Frame`] that shares the memory of some Arrow arrays.
#[derive(Clone, Debug)]
pub struct ArrowCells {
    chunks: Vec<ArrayRef>,
    /// The row after each chunk.
    ends: Vec<usize>,
    leaf: Leaf,
}

/// A column of plain values, perhaps within a struct or a list.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Leaf {
    /// Such as `state.row` or `observation.0`.
    pub heading: String,
    steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Field(usize),
    Item { place: usize, length: usize },
}

impl Frame {
    /// Adds a column from its chunks, without copying them. A struct becomes a column for each field, and lists of
    /// floats one for each place. Any other list is a label.
    pub fn push_arrow(&mut self, heading: &str, data_type: &DataType, chunks: Vec<ArrayRef>) {
        let ends = chunks.iter().scan(0, |end, chunk| {
            *end += chunk.len();
            Some(*end)
        });
        let ends = Vec::from_iter(ends);
        for leaf in Leaf::all_of(heading, data_type, &chunks) {
            let heading = leaf.heading.clone();
            self.columns.push((
                heading,
                Cells::Arrow(ArrowCells { chunks: chunks.clone(), ends: ends.clone(), leaf }),
            ));
        }
    }
}

impl ArrowCells {
    pub(super) fn len(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    pub(super) fn give(&self, mut rows: Range<usize>, sink: &mut Sink) -> std::result::Result<(), String> {
        while !rows.is_empty() {
            let index = self.ends.partition_point(|&end| end <= rows.start);
            let chunk = &self.chunks[index];
            let first = rows.start + chunk.len() - self.ends[index];
            let count = rows.len().min(chunk.len() - first);
            self.leaf.give(chunk.slice(first, count), sink)?;
            rows.start += count;
        }
        Ok(())
    }
}

impl PartialEq for ArrowCells {
    fn eq(&self, other: &Self) -> bool {
        self.leaf == other.leaf && self.chunks == other.chunks
    }
}

impl Leaf {
    /// The leaves of a column. Some of its chunks show how long its lists are.
    pub fn all_of(heading: &str, data_type: &DataType, samples: &[ArrayRef]) -> Vec<Self> {
        Self { heading: heading.into(), steps: Vec::new() }.with_all_below(data_type, samples)
    }

    fn with_all_below(self, data_type: &DataType, samples: &[ArrayRef]) -> Vec<Self> {
        let below = |name: &dyn std::fmt::Display, step, data_type| {
            let leaf = Self {
                heading: format!("{}.{name}", self.heading),
                steps: [&self.steps[..], &[step]].concat(),
            };
            leaf.with_all_below(data_type, samples)
        };
        if let DataType::Struct(fields) = data_type {
            let fields = fields.iter().enumerate();
            return fields
                .flat_map(|(place, field)| below(field.name(), Step::Field(place), field.data_type()))
                .collect();
        }
        let first_length = |sample: &ArrayRef| {
            let lists = self.within(sample.clone()).ok()?;
            let (_, ranges) = items_of(&lists)?;
            ranges.flatten().map(|items| items.len()).find(|&length| length > 0)
        };
        let item = item_type(data_type).filter(|&item| holds_floats(item));
        match item.and_then(|item| Some((item, samples.iter().find_map(first_length)?))) {
            Some((item, length)) => {
                (0..length).flat_map(|place| below(&place, Step::Item { place, length }, item)).collect()
            }
            None => vec![self],
        }
    }

    pub fn give(&self, column: ArrayRef, sink: &mut Sink) -> std::result::Result<(), String> {
        self.within(column).and_then(|cells| give(&cells, sink)).map_err(|error| match error {
            ArrowError::InvalidArgumentError(reason) => reason,
            error => error.to_string(),
        })
    }

    fn within(&self, column: ArrayRef) -> Result<ArrayRef> {
        self.steps.iter().try_fold(column, |outer, &step| match step {
            Step::Field(place) => {
                let rows = (0..outer.len()).map(|row| outer.is_valid(row).then_some(row as u64));
                take(outer.as_struct().column(place), &UInt64Array::from_iter(rows), None)
            }
            Step::Item { place, length } => {
                let (items, ranges) = items_of(&outer).expect("the step was made for a list");
                let index = |range: Option<Range<usize>>| match range.filter(|range| !range.is_empty()) {
                    Some(range) if range.len() != length => Err(ArrowError::InvalidArgumentError(format!(
                        "the arrays differ in length: one has {length} numbers, and another {}",
                        range.len()
                    ))),
                    range => Ok(range.map(|range| (range.start + place) as u64)),
                };
                take(items, &ranges.map(index).collect::<Result<UInt64Array>>()?, None)
            }
        })
    }
}

fn item_type(data_type: &DataType) -> Option<&DataType> {
    match data_type {
        DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => {
            Some(item.data_type())
        }
        _ => None,
    }
}

fn holds_floats(data_type: &DataType) -> bool {
    data_type.is_floating() || item_type(data_type).is_some_and(holds_floats)
}

/// The items of some lists, and which of them each row has.
fn items_of(lists: &ArrayRef) -> Option<(&ArrayRef, impl Iterator<Item = Option<Range<usize>>>)> {
    let (items, starts): (_, Vec<usize>) = if let Some(lists) = lists.as_list_opt::<i32>() {
        (lists.values(), lists.offsets().iter().map(|&start| start as usize).collect())
    } else if let Some(lists) = lists.as_list_opt::<i64>() {
        (lists.values(), lists.offsets().iter().map(|&start| start as usize).collect())
    } else {
        let lists = lists.as_fixed_size_list_opt()?;
        (lists.values(), (0..=lists.len()).map(|row| row * lists.value_length() as usize).collect())
    };
    Some((items, (0..lists.len()).map(move |row| lists.is_valid(row).then(|| starts[row]..starts[row + 1]))))
}

fn give(array: &ArrayRef, sink: &mut Sink) -> Result<()> {
    match array.data_type() {
        DataType::Boolean => give_each(array.as_boolean(), Cell::Flag, sink),
        DataType::Int32 => {
            give_each(array.as_primitive::<Int32Type>(), |number| Cell::Integer(number.into()), sink)
        }
        DataType::Int64 => give_each(array.as_primitive::<Int64Type>(), Cell::Integer, sink),
        DataType::UInt64 => give_each(array.as_primitive::<UInt64Type>(), Cell::Unsigned, sink),
        DataType::Float64 => give_each(array.as_primitive::<Float64Type>(), Cell::double, sink),
        DataType::Float32 => {
            let single = |number: f32| if number.is_nan() { Cell::Blank } else { Cell::Single(number) };
            give_each(array.as_primitive::<Float32Type>(), single, sink)
        }
        DataType::Utf8 => give_each(array.as_string::<i32>(), |text| Cell::text(text.as_bytes()), sink),
        DataType::LargeUtf8 => give_each(array.as_string::<i64>(), |text| Cell::text(text.as_bytes()), sink),
        DataType::Utf8View => give_each(array.as_string_view(), |text| Cell::text(text.as_bytes()), sink),
        DataType::Timestamp(unit, _) => {
            let per_second = match unit {
                TimeUnit::Second => 1,
                TimeUnit::Millisecond => 1_000,
                TimeUnit::Microsecond => 1_000_000,
                TimeUnit::Nanosecond => 1_000_000_000,
            };
            let ticks = cast(array, &DataType::Int64)?;
            give_each(ticks.as_primitive::<Int64Type>(), |ticks| Cell::Time { ticks, per_second }, sink)
        }
        DataType::Date32 | DataType::Date64 => {
            give(&cast(array, &DataType::Timestamp(TimeUnit::Second, None))?, sink)?
        }
        DataType::Float16 => give(&cast(array, &DataType::Float32)?, sink)?,
        DataType::Dictionary(_, plain) => give(&cast(array, plain)?, sink)?,
        other
            if other.is_integer()
                || matches!(other, DataType::Duration(_) | DataType::Time32(_) | DataType::Time64(_)) =>
        {
            give(&cast(array, &DataType::Int64)?, sink)?
        }
        // Some writers do not mark their text as text. Other bytes, such as a UUID's, are spelt in hexadecimal.
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView
            if let Ok(texts) = cast(array, &DataType::Utf8View)
                && texts.null_count() == array.null_count() =>
        {
            give(&texts, sink)?
        }
        // A decimal's digits give the nearest float, and those of a list give its label.
        _ => {
            let formatter = ArrayFormatter::try_new(array, &FormatOptions::default())?;
            let texts = (0..array.len()).map(|row| formatter.value(row).try_to_string());
            sink.take(texts.collect::<Result<Vec<_>>>()?.iter().map(|text| Cell::text(text.as_bytes())))
        }
    }
    Ok(())
}

fn give_each<'c, A: ArrayAccessor>(array: A, cell: impl Fn(A::Item) -> Cell<'c>, sink: &mut Sink) {
    let rows = 0..array.len();
    match array.nulls().filter(|nulls| nulls.null_count() > 0) {
        None => sink.take(rows.map(|row| cell(array.value(row)))),
        Some(nulls) => {
            sink.take(rows.map(|row| if nulls.is_valid(row) { cell(array.value(row)) } else { Cell::Blank }))
        }
    }
}
