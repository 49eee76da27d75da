//! Dates and times, as seconds.

use chrono::{Datelike, NaiveDate};

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const DAY: f64 = 86_400.0;

/// Which of a date's three numbers are its year, its month and its day.
type FieldOrder = [usize; 3];
const MONTH_FIRST: FieldOrder = [2, 0, 1];
const DAY_FIRST: FieldOrder = [2, 1, 0];
const YEAR_FIRST: FieldOrder = [0, 1, 2];

/// Parses a column of dates. An ambiguous one, such as 3/4/26, gives only its time of day until it is resolved.
#[derive(Default)]
pub(super) struct DateParser {
    /// The rows of such dates, and their numbers.
    ambiguous: Vec<(usize, [u16; 3])>,
    has_points: bool,
    /// Whether it has read any date.
    pub has_dates: bool,
}

impl DateParser {
    /// Reads 2026-03-09, 2026-03, 2026-W11, 9 Mar 2026, 3/9/26 or 9.3.2026, with or without a time.
    pub fn read(&mut self, cell: &[u8], row: usize) -> Option<f64> {
        let (date, time) = split_time(str::from_utf8(cell).ok()?.to_ascii_lowercase())?;
        let fields = date.split(|c: char| !c.is_ascii_digit()).filter(|field| !field.is_empty());
        let numbers: Vec<u16> = fields.map(str::parse).collect::<Result<_, _>>().ok()?;
        let mut words = date.split(|c: char| !c.is_alphabetic());
        let month = words.find_map(|word| MONTHS.iter().position(|month| word.starts_with(month)));
        let marks =
            date.trim_matches(|c: char| !c.is_ascii_digit()).replace(|c: char| c.is_ascii_digit(), "");
        let date = match (month.map(|month| month as u16 + 1), &numbers[..], &*marks) {
            (Some(month), &[year @ 100..=9999], _) => [year, month, 1],
            (Some(month), &([year @ 100..=9999, day] | [day, year]), _) => [year, month, day],
            (None, &[year @ 100..=9999, month], "-" | "/") => [year, month, 1],
            (None, &[year @ 100..=9999, part], "-w" | "w" | "-q" | "q" | " q") => {
                let days = if marks.ends_with('w') { 7.0 } else { 91.0 };
                return Some(midnight([year, 1, 1], YEAR_FIRST)? + (f64::from(part) - 1.0) * days * DAY);
            }
            (None, &[year @ 100..=9999, month, day], "--" | "//" | "..") => [year, month, day],
            (None, &[first, second, third], "--" | "//" | "..") => {
                self.has_points |= marks == "..";
                self.ambiguous.push((row, [first, second, third]));
                return Some(time);
            }
            _ => return None,
        };
        Some(midnight(date, YEAR_FIRST)? + time)
    }

    /// Completes the ambiguous dates. They become NaN if no field order fits all, or two that do sort differently.
    pub fn resolve(self, times: &mut [f64]) {
        let mut dates = Vec::from_iter(self.ambiguous.iter().map(|&(_, date)| date));
        dates.sort_unstable();
        dates.dedup();
        let fits = |&order: &FieldOrder| dates.iter().all(|&date| midnight(date, order).is_some());
        let span = |field: usize| {
            let values = || dates.iter().map(|date| date[field]);
            values().max().unwrap_or(0) - values().min().unwrap_or(0)
        };
        // Dates written with points usually have the day first, and the year field varies less than the day field.
        let orders = [
            Some(DAY_FIRST),
            (!self.has_points || !fits(&DAY_FIRST)).then_some(MONTH_FIRST),
            (span(0) < span(2)).then_some(YEAR_FIRST),
        ];
        let orders = Vec::from_iter(orders.into_iter().flatten().filter(fits));
        let chosen = orders.first().filter(|&&first| {
            dates.sort_by_key(|&date| midnight(date, first).map(|seconds| seconds as i64));
            orders.iter().all(|&other| dates.is_sorted_by_key(|&date| midnight(date, other)))
        });
        for (row, date) in self.ambiguous {
            times[row] += chosen.and_then(|&order| midnight(date, order)).unwrap_or(f64::NAN);
        }
    }
}

/// When a date begins, if there is such a date.
fn midnight(date: [u16; 3], order: FieldOrder) -> Option<f64> {
    let [year, month, day] = order.map(|field| date[field]);
    let century = match year {
        ..69 => 2000,
        69..100 => 1900,
        100.. => 0,
    };
    let date = NaiveDate::from_ymd_opt((year + century).into(), month.into(), day.into())?;
    Some(f64::from(date.num_days_from_ce()) * DAY)
}

/// The text without its time of day, and that time less any offset from UTC.
fn split_time(mut text: String) -> Option<(String, f64)> {
    let Some(colon) = text.find(':') else { return Some((text, 0.0)) };
    let start = text[..colon].trim_end_matches(|c: char| c.is_ascii_digit()).len();
    let (mut time, rest) = clock(&text[start..])?;
    let mut rest = rest.trim_start();
    for (half, begins) in [("am", 0.0), ("a.m.", 0.0), ("pm", DAY / 2.0), ("p.m.", DAY / 2.0)] {
        if let Some(after) = rest.strip_prefix(half) {
            time = begins + time % (DAY / 2.0);
            rest = after.trim_start();
        }
    }
    let zone = rest.trim_start_matches("utc").trim_start_matches("gmt");
    if let Some((sign @ ("+" | "-"), offset)) = zone.split_at_checked(1) {
        let (offset, after) = clock(offset)?;
        time = if sign == "+" { time - offset } else { time + offset };
        rest = after;
    }
    let end = text.len() - rest.len();
    text.replace_range(start..end, " ");
    Some((text, time))
}

/// The seconds of a leading 14:30:05.5, 14:30, 1430 or 14, and what follows it.
fn clock(text: &str) -> Option<(f64, &str)> {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == ':' || c == '.');
    let mut fields = text[..text.len() - rest.len()].split(':').map(|field| field.parse::<f64>().ok());
    let hours = fields.next()??;
    let seconds = if hours < 100.0 {
        3600.0 * hours
    } else {
        3600.0 * (hours / 100.0).floor() + 60.0 * (hours % 100.0)
    };
    let smaller: Option<f64> = fields.zip([60.0, 1.0]).map(|(field, unit)| Some(field? * unit)).sum();
    Some((seconds + smaller?, rest))
}
