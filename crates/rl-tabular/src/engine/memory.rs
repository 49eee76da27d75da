use rl_core::lanes::Lanes;

/// What a run keeps besides its tables. A rule finds it in [`TabularStep::memory`](super::TabularStep::memory).
///
/// `()` is nothing, and `[f64; N]` and `Vec<f64>` are numbers of the run's own, such as a running gain.
/// A type of your own is its one-lane form, as it stands before the first step.
pub trait Memory: Clone + Send + Sync {
    /// The same for a run in each lane. `Wide<f64>` is `Self`.
    type Wide<L: Lanes>;

    /// Whether it has [pending](Self::pending) updates. As a constant, it spares other rules compiling that case.
    #[doc(hidden)]
    const IS_LAZY: bool = false;

    /// One for every lane, whose tables lie `stride` apart. Each lane is then [reset](Self::reset_lane).
    fn widen<L: Lanes>(&self, stride: usize) -> Self::Wide<L>;

    /// Readies one lane for a new run.
    fn reset_lane<L: Lanes>(&self, wide: &mut Self::Wide<L>, lane: usize);

    /// About the bytes that a lane takes on a problem with so many pairs, or `None` to keep runs off lanes.
    fn bytes(&self, _pairs: usize) -> Option<usize> {
        Some(0)
    }

    /// A number that every estimate is reported with, if the rule keeps what they share apart from its table.
    fn offset<L: Lanes>(_wide: &Self::Wide<L>) -> Option<L> {
        None
    }

    /// Updates that it has yet to write into the table.
    #[doc(hidden)]
    #[inline(always)]
    fn pending<L: Lanes>(_wide: &Self::Wide<L>) -> Option<Pending<'_, L>> {
        None
    }
}

/// The updates of lazy traces. Each entry is worth its stored value plus its weight times its lane's `error_sum`.
#[derive(Clone, Copy)]
pub struct Pending<'a, L> {
    pub(crate) weights: &'a [f64],
    pub(crate) error_sum: L,
}

impl<L: Lanes> Pending<'_, L> {
    /// Completes consecutive values of one lane, from its entry `first`.
    #[inline(always)]
    pub(crate) fn add_to(&self, lane: usize, first: usize, values: &mut [f64]) {
        let error_sum = self.error_sum.lane(lane);
        values
            .iter_mut()
            .zip(&self.weights[first..])
            .for_each(|(value, weight)| *value += weight * error_sum);
    }
}

impl Memory for () {
    type Wide<L: Lanes> = ();

    fn widen<L: Lanes>(&self, _: usize) {}

    fn reset_lane<L: Lanes>(&self, _: &mut (), _: usize) {}
}

impl<const N: usize> Memory for [f64; N] {
    type Wide<L: Lanes> = [L; N];

    fn widen<L: Lanes>(&self, _: usize) -> [L; N] {
        self.map(L::splat)
    }

    fn reset_lane<L: Lanes>(&self, wide: &mut [L; N], lane: usize) {
        wide.iter_mut().zip(self).for_each(|(number, &first)| number.set_lane(lane, first));
    }
}

impl Memory for Vec<f64> {
    type Wide<L: Lanes> = Vec<L>;

    fn widen<L: Lanes>(&self, _: usize) -> Vec<L> {
        self.iter().copied().map(L::splat).collect()
    }

    fn reset_lane<L: Lanes>(&self, wide: &mut Vec<L>, lane: usize) {
        wide.iter_mut().zip(self).for_each(|(number, &first)| number.set_lane(lane, first));
    }
}
