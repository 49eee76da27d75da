//! When a run is measured.

use std::str::FromStr;

use rl_core::{Plan, Spec};
use serde::Deserialize;
use serde_json::Value;

use super::choice::count;
use super::value_text;
use crate::{Error, Result};

pub(crate) const MOST_CHECKPOINTS: u64 = 100_000;
const USUAL_LOG_COUNT: u64 = 25;
/// Log-spaced checkpoints begin at this share of the run, unless told otherwise.
const USUAL_LOG_RANGE: u64 = 1_000;

/// When a run is measured. Its end always is.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Value")]
pub enum Checkpoints {
    /// So many, at even intervals. As text, `20`.
    Even(u64),
    /// Each the same multiple of the last. As text, `log`, or `log:count=40,from=100`.
    Log {
        /// How many.
        count: u64,
        /// The steps or episodes at the first. By default, a thousandth of the run.
        from: Option<u64>,
    },
    /// After these steps or episodes. As text, `10,100,1e4`.
    At(Vec<u64>),
}

impl Checkpoints {
    /// What a curve has unless others are asked for.
    pub const CURVE: Self = Self::Even(10);

    /// A plan with this many checkpoints, and where they are unless that is at even intervals.
    pub(crate) fn of(&self, plan: Plan) -> Result<(Plan, Vec<u64>)> {
        let length = plan.budget.amount();
        let (latest, listed) = match *self {
            Self::Even(count) => return Ok((plan.with_checkpoints(count as usize), Vec::new())),
            Self::Log { count, from } => {
                (from, plan.log_spaced(count as usize, from.unwrap_or(length / USUAL_LOG_RANGE)))
            }
            Self::At(ref counts) => (counts.iter().copied().max(), plan.listed(counts.iter().copied())),
        };
        match latest.filter(|&latest| latest > length) {
            Some(latest) => {
                let advice = format_args!("the run ends at {length}; lengthen it with --steps or --episodes");
                Err(Error::bad_option("checkpoints", latest, advice))
            }
            None => Ok((plan.with_checkpoints(listed.len()), listed)),
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        let (count, earliest) = match *self {
            Self::Even(count) => (count, None),
            Self::Log { count, from } => (count, from),
            // The run's end may be one more.
            Self::At(ref counts) => (counts.len() as u64 + 1, counts.iter().copied().min()),
        };
        if !(1..=MOST_CHECKPOINTS).contains(&count) {
            return Err(Error::bad_option(
                "checkpoints",
                count,
                format_args!("the least is 1, and the most is {MOST_CHECKPOINTS}"),
            ));
        } else if earliest == Some(0) {
            return Err(Error::bad_option(
                "checkpoints",
                0,
                "the first comes after 1 step or episode, or more",
            ));
        }
        Ok(())
    }
}

impl FromStr for Checkpoints {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let advice = |_| {
            "write a number such as 20, a list such as 10,100,1e4, or log, or log:count=40,from=100"
                .to_owned()
        };
        let text = text.trim();
        if text.split(':').next() == Some("log") {
            let mut spec = Spec::parse(text).map_err(|error| error.to_string())?;
            let mut option = |name| {
                spec.optional::<String>(name)
                    .ok()
                    .flatten()
                    .map(|text| count(&text))
                    .transpose()
                    .map_err(advice)
            };
            let spacing =
                Self::Log { count: option("count")?.unwrap_or(USUAL_LOG_COUNT), from: option("from")? };
            return spec.finish().map(|()| spacing).map_err(|error| error.to_string());
        } else if !text.contains(',') {
            return count(text).map(Self::Even).map_err(advice);
        }
        let counts = text
            .split_terminator(',')
            .map(|each| count(each.trim()))
            .collect::<Result<Vec<_>, _>>()
            .map_err(advice)?;
        // This also refuses 10,000, which may be one number.
        match counts.is_sorted_by(|earlier, later| earlier < later) {
            true => Ok(Self::At(counts)),
            false => Err("a list must rise, and a number in it has no commas of its own".into()),
        }
    }
}

impl TryFrom<Value> for Checkpoints {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        match value {
            Value::Array(counts) => {
                String::from_iter(counts.iter().map(|count| value_text(count) + ",")).parse()
            }
            value => value_text(&value).parse(),
        }
    }
}
