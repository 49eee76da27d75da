use rl_core::{ActionSets, Discount, Error, Policy, QTable, Result, Schedule};
use serde::{Deserialize, Serialize};

/// What every tabular learner needs to be told. The learner's constructor checks it.
///
/// | setting | default | range |
/// |---|---|---|
/// | [`step_size`](Self::step_size) α | [`Schedule::for_horizon`], at the [usual horizon](Discount::usual_horizon); [n^−0.75](Schedule::FORGETFUL_MEAN) for Monte Carlo and speedy Q | 0 to 1, starting above 0 |
/// | [`behaviour`](Self::behaviour) | ε-greedy, ε = 0.5 | any [`Policy`] |
/// | [`initial_value`](Self::initial_value) | 0 | finite |
/// | [`initial_table`](Self::initial_table) | none | finite |
///
/// With these and [restarts](rl_core::Plan::with_restarts), Q-learning heads for q* on any model.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Settings {
    /// γ.
    pub discount: Discount,
    /// α.
    pub step_size: Schedule,
    /// How actions are chosen.
    pub behaviour: Policy,
    /// What every Q value starts at.
    pub initial_value: f64,
    /// What each starts at instead. A stored learner has its values, and not this.
    #[serde(skip)]
    pub initial_table: Option<QTable>,
    /// The default step size, until one is given.
    #[serde(skip)]
    usual_step_size: Option<Schedule>,
}

impl Settings {
    /// The defaults, under a discount.
    pub fn new(discount: Discount) -> Self {
        let step_size = Schedule::for_horizon(discount.usual_horizon());
        let behaviour = Policy::epsilon_greedy(0.5);
        Self {
            discount,
            step_size,
            behaviour,
            initial_value: 0.0,
            initial_table: None,
            usual_step_size: Some(step_size),
        }
    }

    /// Sets α, to a constant or a schedule.
    pub fn step_size(self, step_size: impl Into<Schedule>) -> Self {
        Self { step_size: step_size.into(), usual_step_size: None, ..self }
    }

    /// For a learner that averages whole returns, or whole epochs, and so has no horizon to follow.
    pub(crate) fn averaging(self) -> Self {
        if self.usual_step_size == Some(self.step_size) {
            self.step_size(Schedule::FORGETFUL_MEAN)
        } else {
            self
        }
    }

    /// Sets how actions are chosen.
    pub fn behaviour(self, behaviour: Policy) -> Self {
        Self { behaviour, ..self }
    }

    /// Sets what every Q value starts at.
    pub fn initial_value(self, initial_value: f64) -> Self {
        Self { initial_value, ..self }
    }

    /// Starts from a table. A learner of state values takes the greatest in each state.
    pub fn initial_table(self, table: QTable) -> Self {
        Self { initial_table: Some(table), ..self }
    }

    /// The values before any step.
    pub fn initial_q(&self, sets: &ActionSets) -> QTable {
        self.initial_table.clone().unwrap_or_else(|| QTable::filled(sets, self.initial_value))
    }

    pub(crate) fn check(&self, sets: &ActionSets) -> Result<()> {
        self.step_size.check("the step size alpha", 1.0)?;
        if self.step_size.first() == 0.0 {
            return Err(Error::OutOfRange { name: "the step size alpha", value: 0.0, allowed: "above 0" });
        }
        let table = self.initial_table.as_ref();
        if table.is_some_and(|table| table.action_sets() != sets) {
            return Err(Error::Mismatch("the initial table"));
        }
        let mut initial = table.into_iter().flat_map(QTable::values).chain([&self.initial_value]);
        if let Some(&value) = initial.find(|value| !value.is_finite()) {
            return Err(Error::OutOfRange { name: "the initial value", value, allowed: "finite" });
        }
        self.behaviour.check(sets)
    }
}

impl PartialEq for Settings {
    /// A step size is the same whether or not it was the default.
    fn eq(&self, other: &Self) -> bool {
        let Self { discount, step_size, behaviour, initial_value, initial_table, usual_step_size: _ } = self;
        (discount, step_size, behaviour) == (&other.discount, &other.step_size, &other.behaviour)
            && (initial_value, initial_table) == (&other.initial_value, &other.initial_table)
    }
}
