use rl_core::{Model, ModelBuilder, Outcome};

use crate::error::quoted;
use crate::labels::Interner;
use crate::table::{Column, OpenTable};
use crate::{Error, Input, Reader, Result};

const COLUMNS: [Column; 6] = [
    Column::STATE,
    Column::ACTION,
    Column::NEXT_STATE,
    Column::PROBABILITY,
    Column::REWARD,
    Column::TERMINATED,
];
const STATE: usize = 0;
const ACTION: usize = 1;
const NEXT_STATE: usize = 2;
const PROBABILITY: usize = 3;
const REWARD: usize = 4;
const TERMINATED: usize = 5;

/// A model, and what reading it assumed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ModelFile {
    /// The model.
    pub model: Model,
    /// The next states that have no rows of their own, and so were taken for ends.
    pub implied_ends: Vec<usize>,
    /// The headings of the columns that were passed over.
    pub unused_columns: Vec<String>,
    /// Whether the rewards came from a column headed `cost`. They keep their sign.
    pub holds_costs: bool,
}

/// What has been seen of one state.
#[derive(Clone, Copy, Default)]
struct StateUsage {
    /// Its place among the states that have rows, from 1; 0 if it has none.
    rank: u32,
    /// The first line that leads to it without ending, while it had no rows; 0 if none.
    entered_at: u64,
}

impl Reader {
    /// Reads `state, action, next_state, probability, reward` and optionally `terminated`.
    ///
    /// States and actions are ordered by value if all are numbers, and otherwise as they first appear.
    pub fn model(&self, input: impl Into<Input>) -> Result<ModelFile> {
        self.read_model(&input.into())
    }

    fn read_model(&self, input: &Input) -> Result<ModelFile> {
        let mut table = OpenTable::open(input, &COLUMNS, self)?;
        let interner = || Interner::new(self.letter_case, table.has_decimal_commas());
        let mut states = interner();
        let mut actions = interner();
        let mut builder = ModelBuilder::new();
        let mut usage = Vec::<StateUsage>::new();
        let mut ranked = 0;
        let mut barred = Vec::new();
        let holds_costs = table.heading(REWARD).to_lowercase().contains("cost");
        while table.advance()? {
            let state = table.label(STATE, &mut states)?;
            let action = table.label(ACTION, &mut actions)?;
            let terminated = table.flag(TERMINATED)?;
            let is_left_blank = terminated && table.cell(NEXT_STATE).is_empty();
            let next_state = if is_left_blank { state } else { table.label(NEXT_STATE, &mut states)? };
            let probability = table.number(PROBABILITY)?;
            let reward = table.number(REWARD)?;
            usage.resize(states.names.len(), StateUsage::default());
            // As in an array, an infinite loss bars the pair.
            if reward == if holds_costs { f64::INFINITY } else { f64::NEG_INFINITY } {
                barred.push((state, table.line()));
                continue;
            }
            builder.add(state, action, Outcome { next_state, probability, reward, terminated });

            if usage[state].rank == 0 {
                ranked += 1;
                usage[state].rank = ranked;
            }
            if let next @ StateUsage { rank: 0, entered_at: 0 } = &mut usage[next_state]
                && !terminated
                && probability != 0.0
            {
                next.entered_at = table.line();
            }
        }

        if let Some(&(state, line)) = barred.iter().find(|&&(state, _)| usage[state].rank == 0) {
            let name = quoted(&states.names[state]);
            return Err(table.error_at(
                line,
                format_args!("every action of state {name} is barred; give it one with a finite reward"),
            ));
        }
        let mut implied_ends: Vec<usize> =
            (0..usage.len()).filter(|&state| usage[state].rank == 0 && usage[state].entered_at > 0).collect();
        if let Some(&state) = implied_ends.first().filter(|_| table.has(TERMINATED)) {
            let name = quoted(&states.names[state]);
            let reason = format!(
                "it leads to state {name}, which has no rows; give it some, or flag this row as terminated"
            );
            return Err(table.error_at(usage[state].entered_at, reason));
        }
        let (state_labels, state_numbers) = states.finish(|state| usage[state].rank.wrapping_sub(1) as usize);
        let (action_labels, action_numbers) = actions.finish(|action| action);
        implied_ends.iter_mut().for_each(|state| *state = state_numbers[*state] as usize);
        implied_ends.sort_unstable();
        builder
            .renumber(&state_numbers, &action_numbers)
            .state_labels(state_labels)
            .action_labels(action_labels);
        let model = builder.build().map_err(Error::in_content(input.name()))?;

        Ok(ModelFile { model, implied_ends, unused_columns: table.other_headings(), holds_costs })
    }
}
