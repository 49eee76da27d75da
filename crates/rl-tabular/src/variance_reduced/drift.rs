//! Hurrying a drift that centring cannot reach.
//!
//! Groups of states that seldom or never lead to one another each settle at a level of their own, over 1/(1 − γ) updates
//! of every pair. An epoch's change of the state values is then nearly constant within each group, and has the shape of
//! the last epoch's. How fast such a change dies away can be measured, and so how much of it is still to come.

/// Two epochs' changes must be this well correlated to count as one drift.
const LEAST_CORRELATION: f64 = 0.9;
/// The share of what seems still to come that is added. More is unstable where the estimate is high.
const CAUTION: f64 = 0.7;

/// How state values changed in two epochs, with each state weighted by its visits.
#[derive(Default)]
pub(super) struct Drift {
    weight: f64,
    /// For this epoch's change and the last's: their sums, their squares, and their product.
    sums: [f64; 2],
    squares: [f64; 2],
    product: f64,
    /// The squares of how far the last change in a state was from its mean over the next states.
    roughness: f64,
}

impl Drift {
    /// `mismatch` is the last change here, discounted, less the greedy pair's mean of it over next states.
    pub fn add_state(&mut self, visits: f64, changes: [f64; 2], mismatch: f64) {
        self.weight += visits;
        for (epoch, change) in changes.into_iter().enumerate() {
            self.sums[epoch] += visits * change;
            self.squares[epoch] += visits * change * change;
        }
        self.product += visits * changes[0] * changes[1];
        self.roughness += visits * mismatch * mismatch;
    }

    /// The part of this epoch's change that all states share, which is centring's to deal with.
    pub fn common(&self) -> f64 {
        self.sums[0] / self.weight
    }

    /// What multiple of the rest of that change to add. `spread` is the variance of the last change over a pair's next
    /// states, and `step_sum` is a typical pair's Σα in this epoch.
    pub fn extrapolation(&self, gamma: f64, spread: f64, step_sum: f64) -> f64 {
        let means = self.sums.map(|sum| sum / self.weight);
        let [variance, last_variance] =
            [0, 1].map(|epoch| self.squares[epoch] / self.weight - means[epoch] * means[epoch]);
        let correlation =
            (self.product / self.weight - means[0] * means[1]) / (variance.sqrt() * last_variance.sqrt());
        // Besides the discount, every step from one level to another wears a change down.
        let decay_rate = 1.0 - gamma + (spread + self.roughness / self.weight) / last_variance;
        let still_to_come = (rl_core::lanes::exp((decay_rate * step_sum).min(700.0)) - 1.0).recip();
        let is_one_drift = correlation.abs() > LEAST_CORRELATION && still_to_come.is_finite();
        if is_one_drift { CAUTION * still_to_come } else { 0.0 }
    }
}
