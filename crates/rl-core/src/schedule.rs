use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::lanes::{Lanes, exp, ln, pow};
use crate::{Error, Result};

/// How a step size, an ε or a temperature changes during a run.
///
/// With n = 1, 2, … counted by its [`Clock`]:
///
/// | text | value |
/// |---|---|
/// | `0.1` | 0.1 |
/// | `linear:from=1,to=0.05,over=10000` | falls evenly, and stays at `to` after `over` counts |
/// | `exponential:from=1,to=0.05,decay=0.999` | to + (from − to) · decay^(n − 1) |
/// | `polynomial:power=0.75,from=1,scale=1` | from · (1 + (n − 1)/scale)^−power |
///
/// `by=step`, `by=episode` or `by=visit` sets the clock. A polynomial counts visits by default, and
/// the others count steps. `from` and `scale` are 1 by default, and `to` is 0.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Schedule {
    from: f64,
    shape: Shape,
    clock: Clock,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    Constant,
    Linear { to: f64, over: f64 },
    Exponential { to: f64, decay: f64 },
    Polynomial { power: f64, scale: f64 },
}

/// What a schedule counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    /// Steps of the run.
    Step,
    /// Episodes of the run. A restart begins a new one.
    Episode,
    /// Visits: of the pair for a step size, and of the state for ε and temperature.
    Visit,
}

/// How much has gone before, on each [`Clock`].
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs)]
pub struct Clocks<L> {
    pub steps: L,
    pub episodes: L,
    pub visits: L,
}

impl Schedule {
    /// n^−0.75 at the nth visit: a mean that forgets its oldest samples, as one of a changing policy's returns must.
    pub const FORGETFUL_MEAN: Self = Self::polynomial(0.75);

    /// Always the same value.
    pub const fn constant(value: f64) -> Self {
        Self { from: value, shape: Shape::Constant, clock: Clock::Step }
    }

    /// Moves evenly from one value to another over a number of steps, and stays there.
    pub const fn linear(from: f64, to: f64, over: f64) -> Self {
        Self { from, shape: Shape::Linear { to, over }, clock: Clock::Step }
    }

    /// Shrinks its distance from `to` by the factor `decay` at each step.
    pub const fn exponential(from: f64, to: f64, decay: f64) -> Self {
        Self { from, shape: Shape::Exponential { to, decay }, clock: Clock::Step }
    }

    /// n^−power, at the nth visit.
    pub const fn polynomial(power: f64) -> Self {
        Self::scaled_polynomial(1.0, power, 1.0)
    }

    /// from · (1 + (n − 1)/scale)^−power, at the nth visit.
    pub const fn scaled_polynomial(from: f64, power: f64, scale: f64) -> Self {
        Self { from, shape: Shape::Polynomial { power, scale }, clock: Clock::Visit }
    }

    /// 1/(1 + (n − 1)/(2H − 1)) at the nth visit: the step size for values that look about H steps ahead.
    ///
    /// The initial error then fades as 1/n², which outruns the noise, whatever H is. At H = 1 it is a plain mean. It is a
    /// rescaled linear step size (Wainwright, 2019). Its scale is rounded, so that it is the same on every machine.
    pub fn for_horizon(horizon: f64) -> Self {
        Self::scaled_polynomial(1.0, 1.0, two_digits(2.0 * horizon - 1.0).max(1.0))
    }

    /// The same schedule on another clock.
    pub const fn by(self, clock: Clock) -> Self {
        if self.is_constant() { self } else { Self { clock, ..self } }
    }

    /// Whether it never changes.
    #[inline]
    pub const fn is_constant(&self) -> bool {
        matches!(self.shape, Shape::Constant)
    }

    /// Whether [`at`](Self::at) reads the visits.
    #[inline]
    pub fn counts_visits(&self) -> bool {
        self.clock == Clock::Visit
    }

    /// Whether [`at`](Self::at) reads the episodes.
    pub fn counts_episodes(&self) -> bool {
        self.clock == Clock::Episode
    }

    /// The first value.
    pub fn first(&self) -> f64 {
        self.from
    }

    /// The value that it tends to.
    pub fn limit(&self) -> f64 {
        match self.shape {
            Shape::Constant => self.from,
            Shape::Linear { to, .. } | Shape::Exponential { to, .. } => to,
            Shape::Polynomial { .. } => 0.0,
        }
    }

    /// As a step size, how it breaks the Robbins–Monro conditions Σα = ∞ and Σα² < ∞, if it does.
    pub fn robbins_monro_fault(&self) -> Option<&'static str> {
        const TOO_SLOW: &str = "Σα² is infinite, so noise is not sure to die away";
        const TOO_FAST: &str = "Σα is finite, so learning may stop short of the target";
        match self.shape {
            _ if self.is_summable() => Some(TOO_FAST),
            Shape::Polynomial { power, .. } if power > 0.5 => None,
            _ => Some(TOO_SLOW),
        }
    }

    /// Whether its values have a finite sum. As an ε, it then stops exploring.
    pub fn is_summable(&self) -> bool {
        match self.shape {
            Shape::Polynomial { power, .. } => power > 1.0 || self.from == 0.0,
            _ => self.limit() == 0.0,
        }
    }

    /// The value after what the clocks have counted.
    #[inline(always)]
    pub fn at<L: Lanes>(&self, clocks: Clocks<L>) -> L {
        if self.is_constant() {
            return L::splat(self.from);
        }
        let elapsed = match self.clock {
            Clock::Step => clocks.steps,
            Clock::Episode => clocks.episodes,
            Clock::Visit => clocks.visits,
        };
        L::compiled(
            #[inline(always)]
            || match self.shape {
                Shape::Constant => L::splat(self.from),
                Shape::Linear { to, over } => {
                    (L::splat(1.0) - elapsed / L::splat(over)).max(L::splat(0.0)) * (self.from - to) + to
                }
                Shape::Exponential { to, decay } => exp(elapsed * ln(decay)) * (self.from - to) + to,
                Shape::Polynomial { power, scale } => pow(elapsed * scale.recip() + 1.0, -power) * self.from,
            },
        )
    }

    /// Refuses a malformed schedule, or one that leaves `0..=most`. `name` says what it is for.
    pub fn check(&self, name: &'static str, most: f64) -> Result<()> {
        let require = |holds: bool, name, value, allowed| match holds {
            true => Ok(()),
            false => Err(Error::OutOfRange { name, value, allowed }),
        };
        let allowed = if most == 1.0 { "from 0 to 1" } else { "finite, and not negative" };
        for value in [self.from, self.limit()] {
            require(value.is_finite() && (0.0..=most).contains(&value), name, value, allowed)?;
        }
        let positive = |name, value: f64| require(value.is_normal() && value > 0.0, name, value, "above 0");
        match self.shape {
            Shape::Constant => Ok(()),
            Shape::Linear { over, .. } => positive("a schedule's `over`", over),
            Shape::Exponential { decay, .. } => {
                require(decay < 1.0, "a schedule's `decay`", decay, "below 1")?;
                positive("a schedule's `decay`", decay)
            }
            Shape::Polynomial { power, scale } => {
                positive("a schedule's `power`", power).and(positive("a schedule's `scale`", scale))
            }
        }
    }
}

fn two_digits(value: f64) -> f64 {
    format!("{value:.1e}").parse().unwrap_or(value)
}

impl From<f64> for Schedule {
    fn from(value: f64) -> Self {
        Self::constant(value)
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let from = self.from;
        match self.shape {
            Shape::Constant => return write!(f, "{from}"),
            Shape::Linear { to, over } => write!(f, "linear:from={from},to={to},over={over}"),
            Shape::Exponential { to, decay } => write!(f, "exponential:from={from},to={to},decay={decay}"),
            Shape::Polynomial { power, scale: 1.0 } if from == 1.0 => write!(f, "polynomial:power={power}"),
            Shape::Polynomial { power, scale } => {
                write!(f, "polynomial:from={from},power={power},scale={scale}")
            }
        }?;
        f.write_str(match self.clock {
            Clock::Step => ",by=step",
            Clock::Episode => ",by=episode",
            Clock::Visit => ",by=visit",
        })
    }
}

impl FromStr for Schedule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if let Ok(value) = text.trim().parse() {
            return Ok(Self::constant(value));
        }
        let mut spec = crate::Spec::parse(text)?;
        let schedule = match spec.name() {
            "linear" => Self::linear(spec.or("from", 1.0)?, spec.or("to", 0.0)?, spec.required("over")?),
            "exponential" => {
                Self::exponential(spec.or("from", 1.0)?, spec.or("to", 0.0)?, spec.required("decay")?)
            }
            "polynomial" => Self::scaled_polynomial(
                spec.or("from", 1.0)?,
                spec.required("power")?,
                spec.or("scale", 1.0)?,
            ),
            _ => {
                return Err(spec.error(
                    "write a number, or a schedule such as linear:from=1,to=0.1,over=1000, \
                     exponential:decay=0.999 or polynomial:power=0.75",
                ));
            }
        };
        let clock = match spec.optional::<String>("by")?.as_deref() {
            None => schedule.clock,
            Some("step") => Clock::Step,
            Some("episode") => Clock::Episode,
            Some("visit") => Clock::Visit,
            Some(_) => return Err(spec.error("`by` must be step, episode or visit")),
        };
        spec.finish()?;
        Ok(schedule.by(clock))
    }
}

impl TryFrom<String> for Schedule {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Schedule> for String {
    fn from(schedule: Schedule) -> Self {
        schedule.to_string()
    }
}
