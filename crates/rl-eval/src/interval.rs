use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};

/// A mean, with a 95% confidence interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Interval {
    /// The mean.
    pub mean: f64,
    /// The interval's lower end.
    pub low: f64,
    /// Its upper end.
    pub high: f64,
}

impl Interval {
    /// Student's interval for the mean of independent samples. `None` if there are none. One sample
    /// says nothing of the spread, and gives an interval of no width.
    pub fn of(samples: impl IntoIterator<Item = f64>) -> Option<Self> {
        let mut moments = Moments::default();
        samples.into_iter().for_each(|sample| moments.add(sample));
        moments.interval()
    }

    /// The interval of the negated quantity.
    pub fn negated(self) -> Self {
        Self { mean: 0.0 - self.mean, low: 0.0 - self.high, high: 0.0 - self.low }
    }

    /// Whether a value lies within it.
    pub fn holds(&self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }

    /// Adds an independent error of some half-width.
    pub(crate) fn widened(self, half_width: f64) -> Self {
        let Self { mean, low, high } = self;
        Self { mean, low: mean - half_width.hypot(mean - low), high: mean + half_width.hypot(high - mean) }
    }

    /// Moves both ends away from the mean by a factor.
    pub(crate) fn stretched(self, factor: f64) -> Self {
        let Self { mean, low, high } = self;
        Self { mean, low: mean - factor * (mean - low), high: mean + factor * (high - mean) }
    }
}

/// The two-sided p-value of Student's test that independent samples have the mean 0. It needs two samples.
pub fn p_value(samples: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut moments = Moments::default();
    samples.into_iter().for_each(|sample| moments.add(sample));
    let (student, standard_error) = moments.error_of_mean()?;
    let t = moments.mean.abs() / standard_error;
    Some(if t.is_nan() { 1.0 } else { 2.0 * student.sf(t) })
}

/// Holm's adjustment of some p-values. The chance that any of a true null falls below a level is then at most that level.
pub fn holm(p_values: &mut [&mut f64]) {
    p_values.sort_by(|a, b| a.total_cmp(b));
    let count = p_values.len();
    let mut floor = 0.0;
    for (rank, p_value) in p_values.iter_mut().enumerate() {
        floor = ((count - rank) as f64 * **p_value).clamp(floor, 1.0);
        **p_value = floor;
    }
}

/// Welford's running mean and variance.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Moments {
    count: f64,
    mean: f64,
    squares: f64,
}

impl Moments {
    pub fn add(&mut self, sample: f64) {
        self.count += 1.0;
        let deviation = sample - self.mean;
        self.mean += deviation / self.count;
        self.squares += deviation * (sample - self.mean);
    }

    pub fn count(&self) -> u64 {
        self.count as u64
    }

    /// Half the width of Student's 95% interval, given two samples or more.
    pub fn margin(&self) -> Option<f64> {
        let (student, standard_error) = self.error_of_mean()?;
        Some(student.inverse_cdf(0.975) * standard_error)
    }

    /// The distribution of the mean's error, in units of its standard error, and that unit.
    fn error_of_mean(&self) -> Option<(StudentsT, f64)> {
        let freedom = self.count - 1.0;
        Some((StudentsT::new(0.0, 1.0, freedom).ok()?, (self.squares / freedom / self.count).sqrt()))
    }

    pub fn interval(&self) -> Option<Interval> {
        let mean = self.mean;
        let margin = self.margin().unwrap_or(0.0);
        (self.count > 0.0).then_some(Interval { mean, low: mean - margin, high: mean + margin })
    }
}
