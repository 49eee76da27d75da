//! Finding a table's header, and with it the delimiter.

use std::borrow::Cow;
use std::io::Read;

use std::path::Path;

use csv::ByteRecord;

use super::cells::{Marks, trim};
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

pub(super) struct Header {
    pub delimiter: u8,
    /// The number of records before the first row.
    pub first_row: usize,
    /// Where each column is.
    pub places: Vec<Option<usize>>,
    /// Every heading, as written.
    pub headings: Vec<String>,
    /// Whether lines end in a carriage return.
    pub has_returns: bool,
}

pub(super) fn records<R: Read>(delimiter: u8, text: R) -> csv::Reader<R> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true).buffer_capacity(1 << 16).from_reader(text)
}

impl Header {
    /// The first record that, under some delimiter, names every required column.
    pub fn find(path: &Path, head: &[u8], columns: &[Column]) -> crate::Result<Self> {
        let candidates = [b',', b';', b'\t'].into_iter().flat_map(|delimiter| {
            let records = records(delimiter, head).into_byte_records().take(MOST_ABOVE).flatten();
            records.enumerate().map(move |(index, record)| (index, delimiter, record))
        });
        match Self::among(path, candidates, columns) {
            Err(_) if head.contains(&0) => Err(Error::in_file(
                path,
                "it is not a text table; save it as CSV, and name it .gz only if it is gzipped",
            )),
            found => found.map(|header| Self { has_returns: head.contains(&b'\r'), ..header }),
        }
    }

    /// The best of some records, each with its index and delimiter.
    pub fn among(
        path: &Path,
        records: impl Iterator<Item = (usize, u8, ByteRecord)>,
        columns: &[Column],
    ) -> crate::Result<Self> {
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
        let headings = record.iter().map(|heading| String::from_utf8_lossy(heading).trim().into()).collect();
        Ok(Self { delimiter, first_row: records_above + 1, headings, places, has_returns: false })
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
                Some(record) => {
                    record.iter().map(|heading| String::from_utf8_lossy(heading).trim().into()).collect()
                }
                None => Vec::from_iter((0..filled(&records[first])).map(super::OpenTable::unnamed)),
            };
            let has_returns = head.contains(&b'\r');
            candidates.push(Self { delimiter, first_row: first, places: Vec::new(), headings, has_returns });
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
