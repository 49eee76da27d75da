//! Finding a table's header, and with it the delimiter.

use std::borrow::Cow;
use std::io::Read;

use std::path::Path;

use csv::ByteRecord;

use super::cell::trim;
use super::numbers::Marks;
use crate::error::{Error, quoted};

/// How many records may stand above the header, as a title or notes.
const MOST_ABOVE: usize = 50;

/// A column that a kind of table has or may have.
#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub name: Cow<'static, str>,
    /// Other names, in lower case with only letters and digits. They count only if `name` is absent.
    aliases: &'static [&'static str],
    is_required: bool,
    /// Whether its aliases are tried in turn, as opposed to two of them being an error.
    is_first_found: bool,
    /// Simplified headings that the user has given to other columns.
    taken: Vec<String>,
}

impl Column {
    pub const STATE: Self =
        Self::new("state", &["s", "idstatefrom", "idstate", "fromstate", "statefrom", "from"]);
    pub const ACTION: Self = Self::new("action", &["a", "idaction"]);
    pub const NEXT_STATE: Self = Self::new(
        "next_state",
        &["sp", "s2", "idstateto", "tostate", "stateto", "statenext", "newstate", "next", "to"],
    );
    pub const PROBABILITY: Self = Self::new("probability", &["p", "prob"]);
    pub const REWARD: Self = Self::new("reward", &["r", "rewards", "cost", "costs"]);
    pub const TERMINATED: Self = Self::new(
        "terminated",
        &[
            "terminal",
            "terminals",
            "termination",
            "terminations",
            "terminateds",
            "done",
            "dones",
            "isterminal",
            "isdone",
            "isterminated",
        ],
    )
    .optional();
    /// It matches no heading.
    pub const ABSENT: Self = Self::new("-", &[]).optional();
    pub const Q: Self = Self::new("q", &["qvalue", "value"]);

    pub const fn new(name: &'static str, aliases: &'static [&'static str]) -> Self {
        Self {
            name: Cow::Borrowed(name),
            aliases,
            is_required: true,
            is_first_found: false,
            taken: Vec::new(),
        }
    }

    /// A column that the user named.
    pub fn named(name: &str) -> Self {
        Self {
            name: name.trim().to_owned().into(),
            aliases: &[],
            is_required: true,
            is_first_found: false,
            taken: Vec::new(),
        }
    }

    /// The same column, but never under one of these simplified headings.
    pub fn except(self, taken: &[String]) -> Self {
        Self { taken: taken.into(), ..self }
    }

    /// Every name that it goes by, simplified.
    pub fn names(&self) -> Vec<String> {
        [simplified(self.name.as_bytes())]
            .into_iter()
            .chain(self.aliases.iter().map(|&alias| alias.into()))
            .collect()
    }

    pub const fn first_found(mut self) -> Self {
        self.is_first_found = true;
        self
    }

    pub const fn optional(mut self) -> Self {
        self.is_required = false;
        self
    }

    /// The headings that stand for this column.
    fn matches(&self, headings: &[String]) -> Vec<usize> {
        let places = |names: &[&str]| {
            (0..headings.len())
                .filter(|&i| {
                    !headings[i].is_empty()
                        && names.contains(&&*headings[i])
                        && !self.taken.contains(&headings[i])
                })
                .collect::<Vec<_>>()
        };
        let own = places(&[&simplified(self.name.as_bytes())]);
        match (own.is_empty(), self.is_first_found) {
            (false, _) => own,
            (true, false) => places(self.aliases),
            (true, true) => self
                .aliases
                .iter()
                .map(|&alias| places(&[alias]))
                .find(|found| !found.is_empty())
                .unwrap_or_default(),
        }
    }
}

#[derive(Clone)]
pub(super) struct Header {
    pub delimiter: u8,
    /// The byte that lines end in.
    pub newline: u8,
    /// Where the rows of a text begin.
    pub first_byte: u64,
    pub first_line: u64,
    /// Where each column is.
    pub places: Vec<Option<usize>>,
    /// Every heading, as written.
    pub headings: Vec<String>,
}

fn records<R: Read>(delimiter: u8, text: R) -> csv::Reader<R> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true).buffer_capacity(1 << 16).from_reader(text)
}

/// The records that could be the header, each with its index and delimiter.
fn candidates(head: &[u8]) -> impl Iterator<Item = (usize, u8, ByteRecord)> {
    [b',', b';', b'\t'].into_iter().flat_map(move |delimiter| {
        let records = records(delimiter, head).into_byte_records().take(MOST_ABOVE).flatten();
        records.enumerate().map(move |(index, record)| (index, delimiter, record))
    })
}

fn as_written(record: &ByteRecord) -> Vec<String> {
    record.iter().map(|heading| String::from_utf8_lossy(heading).trim().into()).collect()
}

impl Header {
    /// The first record that, under some delimiter, names every required column.
    pub fn find(path: &Path, head: &[u8], columns: &[Column]) -> crate::Result<Self> {
        match Self::best(path, candidates(head), columns) {
            Err(_) if head.contains(&0) => Err(Error::in_file(
                path,
                "it is not a text table; save it as CSV, and name it .gz only if it is gzipped",
            )),
            found => found.map(|(header, records_above)| header.after(records_above + 1, head)),
        }
    }

    /// The first record that, under some delimiter, has at least so many cells that are not blank.
    pub fn first_with(count: usize, head: &[u8]) -> Option<Self> {
        let is_long =
            |record: &ByteRecord| record.iter().filter(|cell| !trim(cell).is_empty()).count() >= count;
        let long = candidates(head).filter(|(.., record)| is_long(record));
        let (index, delimiter, record) = long.min_by_key(|&(index, ..)| index)?;
        Some(Self::new(delimiter, as_written(&record), Vec::new()).after(index + 1, head))
    }

    /// The header of a source that keeps its headings apart from its rows.
    pub fn of_headings(path: &Path, headings: ByteRecord, columns: &[Column]) -> crate::Result<Self> {
        Ok(Self::best(path, [(0, b',', headings)].into_iter(), columns)?.0)
    }

    fn new(delimiter: u8, headings: Vec<String>, places: Vec<Option<usize>>) -> Self {
        Self { delimiter, newline: b'\n', first_byte: 0, first_line: 1, places, headings }
    }

    /// The same header, for a text whose rows begin after some records.
    fn after(self, count: usize, head: &[u8]) -> Self {
        let mut above = records(self.delimiter, head);
        above.byte_records().take(count).for_each(drop);
        let above = &head[..above.position().byte() as usize];
        let newline = if head.contains(&b'\r') && !head.contains(&b'\n') { b'\r' } else { b'\n' };
        let first_line = 1 + above.iter().filter(|&&byte| byte == newline).count() as u64;
        Self { newline, first_byte: above.len() as u64, first_line, ..self }
    }

    /// The best of some records, each with its index and delimiter, and its index.
    fn best(
        path: &Path,
        records: impl Iterator<Item = (usize, u8, ByteRecord)>,
        columns: &[Column],
    ) -> crate::Result<(Self, usize)> {
        let candidates = records.map(|(index, delimiter, record)| {
            let headings: Vec<_> = record.iter().map(simplified).collect();
            let matches: Vec<_> = columns.iter().map(|column| column.matches(&headings)).collect();
            let missing =
                columns.iter().zip(&matches).filter(|(column, found)| column.is_required && found.is_empty());
            (missing.map(|(column, _)| &*column.name).collect::<Vec<_>>(), index, delimiter, record, matches)
        });
        let needed = columns
            .iter()
            .filter(|column| column.is_required)
            .map(|column| &*column.name)
            .collect::<Vec<_>>();
        let Some((missing, records_above, delimiter, record, matches)) =
            candidates.min_by_key(|(missing, index, ..)| (missing.len(), *index))
        else {
            return Err(Error::in_file(
                path,
                format!("it is empty; it needs a header with {}", needed.join(", ")),
            ));
        };
        let unclear = |reason| Error::Columns { path: path.into(), reason };
        if !missing.is_empty() {
            let found: Vec<_> = record.iter().take(12).map(quoted).collect();
            let missing = missing.join(" or ");
            let needed = needed.join(", ");
            let found = found.join(", ");
            return Err(unclear(format!(
                "it has no {missing} column; the header needs {needed}, and has {found}"
            )));
        }
        if let Some((column, places)) = columns.iter().zip(&matches).find(|(_, places)| places.len() > 1) {
            let first = quoted(&record[places[0]]);
            let second = quoted(&record[places[1]]);
            return Err(unclear(format!(
                "the columns {first} and {second} could both be {}; rename one",
                column.name
            )));
        }
        let places = matches.into_iter().map(|places| places.first().copied()).collect();

        Ok((Self::new(delimiter, as_written(&record), places), records_above))
    }

    /// The header above the first row of only numbers, under the delimiter that makes most of them. If that row
    /// has none, its columns go by number.
    pub fn above_numbers(head: &[u8]) -> Result<Self, String> {
        let is_number = |cell: &[u8]| {
            cell.eq_ignore_ascii_case(b"nan") || Marks::new(None, b',').read(trim(cell), 0).is_ok()
        };
        let mut candidates = Vec::new();
        // A comma may be a decimal mark, so tabs and semicolons are tried as the delimiter first.
        for delimiter in [b'\t', b';', b',', b' '] {
            let records: Vec<_> =
                records(delimiter, head).byte_records().take(MOST_ABOVE).flatten().collect();
            let filled = |record: &ByteRecord| record.iter().filter(|cell| !trim(cell).is_empty()).count();
            let is_numbers = |record: &ByteRecord| {
                filled(record) > 0 && record.iter().map(trim).all(|cell| cell.is_empty() || is_number(cell))
            };
            let Some(mut first) = records.iter().position(is_numbers) else { continue };
            // A data frame heads unnamed columns 0, 1, 2, and writes its floats with a point.
            let is_counting = records[first]
                .iter()
                .filter(|cell| !cell.is_empty())
                .zip(0..)
                .all(|(cell, place)| cell == place.to_string().as_bytes());
            let is_frame = records.get(first + 1).is_some_and(|next| next.as_slice().contains(&b'.'));
            first += usize::from(is_counting && is_frame);
            let above = records[..first].iter().rposition(|record| filled(record) > 0);
            let headings = match above
                .map(|place| &records[place])
                .filter(|above| above.len() >= filled(&records[first]))
            {
                Some(record) => as_written(record),
                None => Vec::from_iter((0..filled(&records[first])).map(super::Table::unnamed)),
            };
            candidates.push(Self::new(delimiter, headings, Vec::new()).after(first, head));
        }
        let best = candidates.into_iter().min_by_key(|header| header.headings.len() == 1);
        best.ok_or_else(|| "it has no row of only numbers".into())
    }
}

/// `Next State` and `next_state` both become `nextstate`. A prime stays, to tell `s'` from `s`.
pub(crate) fn simplified(heading: &[u8]) -> String {
    let heading = String::from_utf8_lossy(heading).to_lowercase();
    let heading = heading.trim().strip_suffix(['\'', '′']).map_or(heading.clone(), |stem| format!("{stem}p"));
    heading.chars().filter(|c| c.is_alphanumeric()).collect()
}
