//! A log's columns, from a table.

use super::columns::{EPISODE, LogColumns, ORDER, OpenLog, PROPENSITY, REWARD, TERMINATED, TRUNCATED};
use super::dates::DateParser;
use super::states::Labeller;
use super::{BLANK, Raw, States};
use crate::labels::{Interner, refuse_near_twins};
use crate::table::{OpenTable, simplified};
use crate::{Error, Input, LetterCase, Reader, Result};

/// How many rows are searched for a fraction, to tell measurements from labels, or for dates.
const SAMPLED: usize = 1_000;

pub(super) fn read(input: &Input, columns: &LogColumns, reader: &Reader) -> Result<Raw> {
    let OpenLog { mut table, action, here, next } = columns.open(input, reader)?;
    let is_numeric = columns.are_observations
        || columns.prefers_observations && here.len() > 1
        || columns.state.is_empty() && are_measurements(columns.open(input, reader)?);
    let has_commas = table.has_decimal_commas();
    let interner = || Interner::new(reader.letter_case, has_commas);
    let mut labeller = Labeller::new(here.len(), interner);
    let mut actions = Labeller::new(action.len(), interner);
    let mut episodes = Interner::new(Some(reader.letter_case.unwrap_or(LetterCase::Keep)), has_commas);
    let mut raw = Raw::default();
    let mut labels = [Vec::new(), Vec::new()];
    let mut numbers = [Vec::new(), Vec::new()];
    let lacks_order = next.is_empty() && !table.has(ORDER) && !columns.declines(ORDER);
    let unused = if lacks_order { table.other_headings() } else { Vec::new() };
    let holds_times = |heading: &&String| {
        columns.open(input, reader).is_ok_and(|log| holds_changing_dates(log.table, heading))
    };
    if let Some(heading) =
        unused.iter().find(holds_times).or(unused.iter().find(|heading| is_time_heading(heading)))
    {
        table.assign(ORDER, heading);
        raw.is_order_guessed = true;
    }

    let mut dates = DateParser::default();
    while table.advance()? {
        let is_closing = next.is_empty() && action.clone().all(|column| table.cell(column).is_empty());
        raw.actions.push(if is_closing { BLANK } else { actions.label(&table, action.clone())? });
        raw.rewards.push(if is_closing {
            closing_reward(&mut table)?
        } else {
            table.finite_number(REWARD)?
        });
        let terminated = table.flag(TERMINATED)?;
        let truncated = table.flag(TRUNCATED)?;
        raw.terminated.extend(table.has(TERMINATED).then_some(terminated));
        raw.truncated.extend(table.has(TRUNCATED).then_some(truncated));
        let may_be_blank = terminated || truncated || !table.has(TERMINATED);
        let is_blank = may_be_blank && next.clone().all(|column| table.cell(column).is_empty());
        if is_numeric {
            table.finite_numbers(here.clone(), &mut numbers[0])?;
            table.finite_numbers(if is_blank { 0..0 } else { next.clone() }, &mut numbers[1])?;
            numbers[1].extend(next.clone().filter(|_| is_blank).map(|_| f64::NAN));
        } else {
            labels[0].push(labeller.label(&table, here.clone())?);
            if !next.is_empty() {
                labels[1].push(if is_blank { BLANK } else { labeller.label(&table, next.clone())? });
            }
        }
        if table.has(EPISODE) {
            raw.episodes.push(table.label(EPISODE, &mut episodes)? as u32);
        }
        if table.has(ORDER) {
            raw.order.push(order_key(&mut table, &mut dates, raw.order.len()).unwrap_or(f64::NAN));
        }
        if table.has(PROPENSITY) {
            raw.propensities.push(if is_closing { 1.0 } else { propensity(&mut table)? });
        }
    }

    raw.has_dates = dates.has_dates;
    dates.resolve(&mut raw.order);
    raw.states = if is_numeric {
        let names = Vec::from_iter(here.map(|column| table.heading(column).into()));
        let [here, next] = numbers;
        States::Numeric { here, next, width: names.len(), names }
    } else {
        let [mut here, mut next] = labels;
        States::Labelled { labels: labeller.finish([&mut here, &mut next]), here, next }
    };
    let action_labels = actions.finish([&mut raw.actions, &mut []]);
    if reader.letter_case != Some(LetterCase::Keep) {
        let refuse = |reason| Error::in_file(input.name(), reason);
        refuse_near_twins("action", &action_labels, &raw.actions).map_err(refuse)?;
        if let States::Labelled { here, labels, .. } = &raw.states {
            refuse_near_twins("state", labels, here).map_err(refuse)?;
        }
    }
    let unused = table.other_headings();
    Ok(Raw {
        action_labels,
        is_done: simplified(table.heading(TERMINATED).as_bytes()).contains("done"),
        order_heading: table.heading(ORDER).into(),
        holds_costs: simplified(table.heading(REWARD).as_bytes()).starts_with("cost"),
        notes: Vec::from_iter(
            (!unused.is_empty()).then(|| format!("Columns passed over: {}", unused.join(", "))),
        ),
        spare: unused,
        ..raw
    })
}

/// Whether the state's columns begin with only numbers, of which some are not whole. One column must seldom repeat, too.
fn are_measurements(OpenLog { mut table, here, .. }: OpenLog) -> bool {
    let mut numbers = Vec::new();
    for _ in 0..SAMPLED {
        if table.advance().unwrap_or(false) && table.finite_numbers(here.clone(), &mut numbers).is_err() {
            return false;
        }
    }
    let different = foldhash::HashSet::from_iter(numbers.iter().map(|number| number.to_bits())).len();
    numbers.iter().any(|number| number.fract() != 0.0)
        && (here.len() > 1 || different > (numbers.len() / 2).max(50))
}

/// Whether a column begins with only dates, and they change within an episode, as a date of birth does not.
fn holds_changing_dates(mut table: OpenTable, heading: &str) -> bool {
    table.assign(ORDER, heading);
    let mut dates = DateParser::default();
    let mut last_dates = foldhash::HashMap::default();
    let mut changes = false;
    for row in 0..SAMPLED {
        if !table.advance().unwrap_or(false) {
            break;
        }
        let date = table.cell(ORDER).to_vec();
        if dates.read(&date, row).is_none() {
            return false;
        }
        changes |=
            last_dates.insert(table.cell(EPISODE).to_vec(), date.clone()).is_some_and(|last| last != date);
    }
    changes
}

fn closing_reward(table: &mut OpenTable) -> Result<f64> {
    if table.cell(REWARD).is_empty() || table.number(REWARD)? == 0.0 {
        return Ok(0.0);
    }
    Err(table.error("it has a reward and no action; if doing nothing is an action, give it a name such as `nothing`, and remove any row of totals"))
}

#[inline(always)]
fn propensity(table: &mut OpenTable) -> Result<f64> {
    match table.number(PROPENSITY)? {
        chance if chance > 0.0 && chance <= 1.0 + 1e-6 => Ok(chance.min(1.0)),
        chance => Err(table.error(format_args!(
            "its propensity is {chance}; an action that was taken has one above 0, and at most 1"
        ))),
    }
}

/// A number, or a date.
#[inline(always)]
fn order_key(table: &mut OpenTable, dates: &mut DateParser, row: usize) -> Option<f64> {
    let is_plain = table.cell(ORDER).iter().all(u8::is_ascii_digit);
    let date = if is_plain { None } else { dates.read(table.cell(ORDER), row) };
    dates.has_dates |= date.is_some();
    date.or_else(|| table.finite_number(ORDER).ok())
}

/// Whether a heading such as `Service Date` has a word that suggests the time of a row.
fn is_time_heading(heading: &str) -> bool {
    let is_time =
        |word: &str| ["date", "datetime", "timestamp"].iter().any(|time| word.eq_ignore_ascii_case(time));
    heading.split([' ', '_', '-', '.']).any(is_time) || heading.ends_with("Date")
}
