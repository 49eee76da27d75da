//! Each different text of a table, kept once under a code, so that its meaning is decided once too.

use std::borrow::Cow;
use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// The code of a blank cell.
pub(crate) const BLANK: u32 = u32::MAX;
/// A whole number below this is its own code, which is quicker than hashing. Other texts have the codes from here on.
pub(crate) const FIRST_TEXT: u32 = 1 << 24;

#[derive(Default)]
pub(crate) struct Spellings {
    /// The texts end to end, and where each ends.
    bytes: Vec<u8>,
    ends: Vec<usize>,
    /// The place of each text, with its outline.
    places: HashTable<(u32, Outline)>,
    hasher: RandomState,
}

impl Spellings {
    /// The code of a text that is not empty. A new one gets the next.
    #[inline(always)]
    pub fn code(&mut self, text: &[u8]) -> u32 {
        match self.find(text) {
            Some(code) => code,
            None => self.add(text),
        }
    }

    #[inline(always)]
    pub fn find(&self, text: &[u8]) -> Option<u32> {
        if let Some(number) = small_number(text) {
            return Some(number);
        }
        let outline = Outline::of(text);
        let is_it = |&(place, other): &(u32, Outline)| {
            other == outline && (outline.is_whole() || self.at(place as usize) == text)
        };
        self.places.find(hash(&self.hasher, outline, text), is_it).map(|&(place, _)| FIRST_TEXT + place)
    }

    #[inline(never)]
    fn add(&mut self, text: &[u8]) -> u32 {
        let place = self.ends.len() as u32;
        let outline = Outline::of(text);
        self.bytes.extend_from_slice(text);
        self.ends.push(self.bytes.len());
        let Self { bytes, ends, places, hasher } = self;
        let rehash = |&(place, outline): &(u32, Outline)| {
            hash(hasher, outline, &bytes[ends[place as usize] - outline.len as usize..ends[place as usize]])
        };
        places.insert_unique(hash(hasher, outline, text), (place, outline), rehash);
        FIRST_TEXT + place
    }

    pub fn text(&self, code: u32) -> Cow<'_, [u8]> {
        match code {
            BLANK => Cow::default(),
            FIRST_TEXT.. => self.at((code - FIRST_TEXT) as usize).into(),
            _ => code.to_string().into_bytes().into(),
        }
    }

    /// Takes in the texts of another list, and returns the code that each has here.
    pub fn merge(&mut self, other: &Self) -> Vec<u32> {
        (0..other.ends.len()).map(|place| self.code(other.at(place))).collect()
    }

    #[inline(always)]
    fn at(&self, place: usize) -> &[u8] {
        let start = place.checked_sub(1).map_or(0, |earlier| self.ends[earlier]);
        &self.bytes[start..self.ends[place]]
    }
}

/// A text's length, and its first and last bytes. For most labels that is all of it, and compares in a few instructions.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Outline {
    len: u32,
    ends: [u64; 2],
}

impl Outline {
    #[inline(always)]
    fn of(text: &[u8]) -> Self {
        let ends = if let (Some(first), Some(last)) = (text.first_chunk(), text.last_chunk()) {
            [*first, *last].map(u64::from_le_bytes)
        } else if let (Some(first), Some(last)) = (text.first_chunk(), text.last_chunk()) {
            [*first, *last].map(u32::from_le_bytes).map(u64::from)
        } else {
            [text.iter().fold(0, |bits, &byte| bits << 8 | u64::from(byte)), 0]
        };
        Self { len: text.len() as u32, ends }
    }

    #[inline(always)]
    fn is_whole(self) -> bool {
        self.len <= 16
    }
}

#[inline(always)]
fn hash(hasher: &RandomState, outline: Outline, text: &[u8]) -> u64 {
    if outline.is_whole() {
        hasher.hash_one((outline.ends[0], outline.ends[1].wrapping_add(outline.len.into())))
    } else {
        hasher.hash_one(text)
    }
}

/// The value of a whole number below [`FIRST_TEXT`], written in the usual way.
#[inline(always)]
pub(crate) fn small_number(text: &[u8]) -> Option<u32> {
    if !matches!(text, [b'0'] | [b'1'..=b'9', ..]) || text.len() > 8 {
        return None;
    }
    let with_digit = |value, byte: &u8| byte.is_ascii_digit().then(|| 10 * value + u32::from(byte - b'0'));
    text.iter().try_fold(0, with_digit).filter(|&value| value < FIRST_TEXT)
}
