//! Numbers that are checked once.

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

macro_rules! unit_interval {
    ($(#[$doc:meta])* $name:ident, $spoken:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
        #[serde(try_from = "f64")]
        pub struct $name(f64);

        impl $name {
            /// The least value.
            pub const ZERO: Self = Self(0.0);
            /// The greatest value.
            pub const ONE: Self = Self(1.0);

            /// Refuses anything outside [0, 1].
            pub fn new(value: f64) -> Result<Self> {
                if (0.0..=1.0).contains(&value) {
                    Ok(Self(value))
                } else {
                    Err(Error::OutOfRange { name: $spoken, value, allowed: "from 0 to 1" })
                }
            }

            /// The plain number.
            #[inline]
            pub const fn get(self) -> f64 {
                self.0
            }
        }

        impl TryFrom<f64> for $name {
            type Error = Error;

            fn try_from(value: f64) -> Result<Self> {
                Self::new(value)
            }
        }
    };
}

unit_interval!(
    /// The discount γ, from 0 to 1. At 1, a value is the expected total reward.
    Discount,
    "the discount"
);

impl Discount {
    /// About how many steps matter: 1/(1 − γ), rounded, and at most 100.
    pub fn horizon(self) -> f64 {
        (1.0 - self.get()).recip().round().min(100.0)
    }

    /// The horizon that a step size follows when the length of episodes is not known: 1/(1 − γ), at most 1,000.
    /// At γ = 1 episodes must end, and it is 25.
    pub fn usual_horizon(self) -> f64 {
        if self == Self::ONE { 25.0 } else { (1.0 - self.get()).recip().min(1_000.0) }
    }
}

unit_interval!(
    /// A number from 0 to 1.
    Probability,
    "a probability"
);

/// How far a distribution's sum may be from 1: tables are often saved with six digits.
const SUM_TOLERANCE: f64 = 1e-5;

/// Checks a distribution and rescales it to sum to 1. `name` says whose it is, for the error.
///
/// A sum that is already within rounding of 1 is left alone, so a second pass changes nothing.
pub(crate) fn normalise(probabilities: &mut [f64], name: impl FnOnce() -> String) -> Result<()> {
    let sum = compensated_sum(probabilities.iter().copied());
    let shown = || format!("{sum:.12e}").parse().unwrap_or(sum);
    if let Some(&value) = probabilities.iter().find(|p| !(0.0..=1.0 + SUM_TOLERANCE).contains(*p)) {
        return Err(Error::BadProbability { of: name(), value, sum: shown() });
    }
    let miss = (sum - 1.0).abs();
    if miss > SUM_TOLERANCE + f64::EPSILON {
        return Err(Error::BadSum { of: name(), sum: shown() });
    }
    if miss > 2.0 * f64::EPSILON {
        probabilities.iter_mut().for_each(|p| *p /= sum);
    }
    Ok(())
}

/// A sum whose rounding error does not grow with the number of terms.
pub fn compensated_sum(terms: impl Iterator<Item = f64>) -> f64 {
    let mut sum = 0.0;
    let mut lost = 0.0;
    for term in terms {
        let next = sum + term;
        let absorbed = next - sum;
        lost += (sum - (next - absorbed)) + (term - absorbed);
        sum = next;
    }
    if sum.is_finite() { sum + lost } else { sum }
}
