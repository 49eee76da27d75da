//! Logs of transitions, from tables or arrays in a variety of layouts.

mod arrays;
mod columns;
mod dates;
mod episodes;
mod fillers;
mod last_rows;
mod policy;
mod rows;
mod sequence;
mod states;
mod time_limit;

pub use columns::{LastRow, LogColumns};
use rl_core::{Batch, Labels, Log};

use crate::{Input, Reader, Result};

/// What `episode` and `order` may be, in place of a heading.
const NONE: &str = "none";
const EACH_ROW: &str = "row";

/// Stands for a blank state or action.
const BLANK: u32 = u32::MAX;

/// A log, and what reading it assumed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LogFile {
    /// The transitions.
    pub content: Content,
    /// The number of rows in the file.
    pub rows: usize,
    /// Whether the rewards came from a column headed `cost`. They keep their sign.
    pub holds_costs: bool,
    /// Why the file does not show whole episodes, if so. Its transitions still hold.
    pub disorder: Option<&'static str>,
    /// What was inferred or passed over, as sentences.
    pub notes: Vec<String>,
}

/// A log whose states are labels, or rows of numbers.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum Content {
    /// Labels. Those of a state made of several columns are joined by `|`.
    Labelled(Log),
    /// Numbers, with the names of the actions and, if they have any, of the numbers.
    Numeric { batch: Batch, actions: Labels, columns: Vec<String> },
}

impl Reader {
    /// Reads `state, action, reward` and optionally `next_state, terminated, truncated, episode, step, propensity`,
    /// from a table or an `.npz` archive.
    pub fn log(&self, input: impl Into<Input>, columns: &LogColumns) -> Result<LogFile> {
        self.read_log(&input.into().rereadable()?, columns)
    }

    fn read_log(&self, input: &Input, columns: &LogColumns) -> Result<LogFile> {
        let mut raw = if input.is_archive() {
            arrays::read(input, columns)?
        } else {
            rows::read(input, columns, self)?
        };
        match columns.episode.as_deref() {
            Some(EACH_ROW) => raw.episodes = (0..raw.actions.len() as u32).collect(),
            Some(NONE) => raw.trusts_file = true,
            _ => {}
        }
        raw.is_order_named = columns.given()[columns::ORDER].is_some();
        raw.is_terminated_named = columns.given()[columns::TERMINATED].is_some();
        raw.last_row = columns.last_row;
        raw.assemble(input.name())
    }
}

/// A log's columns, in the order of its file. One that the file lacks is empty.
#[derive(Default)]
struct Raw {
    states: States,
    /// A row with a blank action only shows where the one before it led.
    actions: Vec<u32>,
    action_labels: Labels,
    rewards: Vec<f64>,
    terminated: Vec<bool>,
    truncated: Vec<bool>,
    /// Whether `terminated` came from a column headed `done`, which holds at time limits too.
    is_done: bool,
    is_terminated_named: bool,
    episodes: Vec<u32>,
    /// NaN where it could not be read.
    order: Vec<f64>,
    order_heading: String,
    is_order_named: bool,
    /// Whether only its content suggests it, so that it may check the order, but not change it.
    is_order_guessed: bool,
    /// Whether it holds dates, and not plain numbers.
    has_dates: bool,
    /// Whether the user has said that each row follows the last.
    trusts_file: bool,
    last_row: Option<LastRow>,
    /// The headings of the columns that were passed over.
    spare: Vec<String>,
    propensities: Vec<f64>,
    holds_costs: bool,
    notes: Vec<String>,
}

enum States {
    Labelled {
        here: Vec<u32>,
        next: Vec<u32>,
        labels: Labels,
    },
    /// A blank next state is NaN.
    Numeric {
        here: Vec<f64>,
        next: Vec<f64>,
        width: usize,
        names: Vec<String>,
    },
}

impl Default for States {
    fn default() -> Self {
        Self::Labelled { here: Vec::new(), next: Vec::new(), labels: Labels::Numbered }
    }
}
