//! How a learner keeps its values on a problem: in a table, or as a function of which features.

use rl_approx::{
    Basis, FeatureMatrix, Features, LeastError, Linear, OneStep, QFunction, Saved, Settings, Shared,
};
use rl_core::{ActionSets, QTable, Schedule};
use rl_eval::Grader;

use super::Mean;
use crate::features::{Matrix, ONE_HOT, first_weights, kind};
use crate::registry::{AnyAgent, AnyLearner, FiniteFunction};
use crate::sampled::{MaskedTable, ObservedFeatures};
use crate::{
    AnyProblem, Error, FunctionFile, LearnOptions, LearnerEntry, Problem, Result, Setup, Spaces, Values,
};

/// The step size of Sutton and Barto's Figure 11.2.
const BAIRD_STEP: f64 = 0.01;
/// With features, each set of actions that a mask can give is listed.
const MOST_MASKED: usize = 16;

pub(super) enum Representation {
    Table(ActionSets),
    /// With a model: a function of the features that have a name.
    Finite(FiniteFunction, String),
    /// Without one: features, the actions that they value, and each action's first weights.
    Sampled(ObservedFeatures, ActionSets, Vec<f64>),
}

/// How a default step size is found.
pub(super) enum StepSize {
    Fixed(Schedule),
    /// For a table, or features that are one.
    Table,
    /// For the features of a finite problem, with their greatest ‖φ‖².
    Linear(f64),
}

/// A learner that has seen nothing.
pub(super) enum Built {
    Finite(AnyLearner),
    /// With its parts, if a problem's physics might run it on lanes.
    Sampled(AnyAgent, Option<Box<(OneStep, Linear<Basis>, Settings)>>),
}

impl Representation {
    /// It comes with the kind of default step size that suits it.
    pub fn of(
        options: &LearnOptions,
        learner: &LearnerEntry,
        problem: &AnyProblem,
        initial: f64,
    ) -> Result<(Self, StepSize)> {
        let features = options.features.as_deref();
        let chosen = match problem {
            AnyProblem::Finite(problem) => Self::finite(features, learner, problem, initial)?,
            AnyProblem::Sampled(problem) => {
                Self::sampled(features, learner, &problem.sampled.spaces, initial)?
            }
        };
        if !matches!(chosen.0, Self::Table(_)) && !learner.takes_features() {
            let names = options.registry.learners().iter().filter(|learner| learner.takes_features());
            let names = Vec::from_iter(names.map(|learner| learner.name.as_str())).join(", ");
            return Err(Error::Usage(format!(
                "{} needs a table; the learners that take features are {names}",
                learner.name
            )));
        }
        if !matches!(chosen.0, Self::Table(_)) && options.initial_table().is_some() {
            return Err(Error::Usage("features cannot start from a table; give --initial a number".into()));
        }
        let own_step_size = learner.step_size.or(problem.entry().and_then(|entry| entry.step_size));
        Ok(match (chosen, own_step_size) {
            ((representation, StepSize::Table), Some(own)) => (representation, StepSize::Fixed(own)),
            (chosen, _) => chosen,
        })
    }

    fn finite(
        features: Option<&str>,
        learner: &LearnerEntry,
        problem: &Problem,
        initial: f64,
    ) -> Result<(Self, StepSize)> {
        let sets = problem.model.action_sets();
        // One-hot features are a table, on which a learner that chooses its own method has a better one.
        let features = features.filter(|&name| name != ONE_HOT || learner.takes_step_size);
        match (features, problem.example.as_ref().filter(|_| learner.takes_features())) {
            (None, None) if learner.on_table.is_some() => {
                return Ok((Self::Table(sets.clone()), StepSize::Table));
            }
            (None, Some(example)) => {
                first_weights(None, initial)?;
                let function = Linear::new(FeatureMatrix::from_array(example.features.view())?, sets);
                let function = FiniteFunction::PerAction(function.starting_at(&example.weights));
                return Ok((
                    Self::Finite(function, "the problem's own".into()),
                    StepSize::Fixed(BAIRD_STEP.into()),
                ));
            }
            _ => {}
        }
        let Matrix { name, rows, is_of_pairs, ones } = Matrix::named(
            features.unwrap_or(ONE_HOT),
            &problem.model,
            problem.grid.as_ref(),
            &problem.reader,
            &problem.folder,
        )?;
        let first = first_weights(ones, initial)?;
        let step_size = if name == ONE_HOT {
            StepSize::Table
        } else {
            StepSize::Linear(Features::<usize>::squared_norm(&rows))
        };
        let function = match is_of_pairs {
            true if learner.predicts => {
                return Err(Error::Usage(format!(
                    "{} needs features of states, and {name} has them for pairs",
                    learner.name
                )));
            }
            true => FiniteFunction::Shared(Shared::new(rows.of_pairs(sets.actions()), sets)),
            false => FiniteFunction::PerAction(Linear::new(rows, sets).starting_at(&first)),
        };

        Ok((Self::Finite(function, name), step_size))
    }

    fn sampled(
        features: Option<&str>,
        learner: &LearnerEntry,
        spaces: &Spaces,
        initial: f64,
    ) -> Result<(Self, StepSize)> {
        let actions = spaces.actions.len();
        let sets = || match spaces.has_masks {
            true if actions > MOST_MASKED => {
                Err(Error::Usage(format!("masks suit features only up to {MOST_MASKED} actions")))
            }
            true => {
                Ok(ActionSets::masked(1 << actions, actions, |allowed, action| allowed >> action & 1 == 1)?)
            }
            false => Ok(ActionSets::shared(actions)?),
        };
        if let Some(states) = spaces.states.filter(|_| features.is_none_or(|name| name == ONE_HOT)) {
            let shares_among_masks = spaces.has_masks && features.is_some();
            let representation = match learner.on_table.is_some() && !shares_among_masks {
                true => Self::Table(MaskedTable::action_sets(states, spaces)?),
                false => Self::Sampled(ObservedFeatures::OneHot(states), sets()?, vec![initial; states]),
            };
            return Ok((representation, StepSize::Table));
        }
        let kind = features.map_or(Ok(spaces.usual_features()), kind)?;
        if let Some(axis) = spaces.ranges.iter().position(|range| !(range.end() - range.start()).is_finite())
        {
            return Err(Error::Usage(format!(
                "number {axis} of an observation has no finite range, which features need; give bounds"
            )));
        }
        let basis = Basis::new(kind, &spaces.ranges)?;
        // With no end to the states, the step size is a constant, whatever the horizon.
        let step_size = Settings::usual_step_size(
            Features::<[f64]>::squared_norm(&basis),
            &ActionSets::shared(actions)?,
            1.0,
        );
        let first = first_weights(basis.constant(1.0), initial)?;
        Ok((Self::Sampled(ObservedFeatures::Basis(basis), sets()?, first), StepSize::Fixed(step_size)))
    }

    pub fn sets(&self) -> &ActionSets {
        match self {
            Self::Table(sets) | Self::Sampled(_, sets, _) => sets,
            Self::Finite(FiniteFunction::PerAction(function), _) => QFunction::<usize>::action_sets(function),
            Self::Finite(FiniteFunction::Shared(function), _) => QFunction::<usize>::action_sets(function),
        }
    }

    /// The name of its features, if it has any.
    pub fn features(&self) -> Option<String> {
        match self {
            Self::Table(_) => None,
            Self::Finite(_, name) => Some(name.clone()),
            Self::Sampled(ObservedFeatures::OneHot(_), ..) => Some(ONE_HOT.into()),
            Self::Sampled(ObservedFeatures::Basis(basis), ..) => Some(basis.kind().to_string()),
        }
    }

    /// The learner, and all its own options.
    pub fn build(
        &self,
        entry: &LearnerEntry,
        given: &Values,
        setup: &mut Setup,
        problem: &AnyProblem,
    ) -> Result<(Built, Values)> {
        let on_features = |setup: &mut Setup| {
            let (rule, own) =
                entry.on_features.as_ref().expect("it was checked to take features")(given, setup)?;
            let rl_tabular::Settings { discount, step_size, behaviour, .. } = setup.settings.clone();
            Ok::<_, Error>((rule, Settings::new(discount).step_size(step_size).behaviour(behaviour), own))
        };
        match self {
            Self::Table(_) => {
                let (learner, own) =
                    entry.on_table.as_ref().expect("only a tabular learner is given a table")(given, setup)?;
                let AnyProblem::Sampled(problem) = problem else { return Ok((Built::Finite(learner), own)) };
                let table = MaskedTable::new(learner, &problem.sampled.spaces, setup.settings.initial_value);
                Ok((Built::Sampled(AnyAgent::new(table), None), own))
            }
            Self::Finite(function, _) => {
                let (rule, settings, own) = on_features(setup)?;
                Ok((Built::Finite((rule.finite)(function.clone(), settings)?), own))
            }
            Self::Sampled(features, sets, first) => {
                let (rule, settings, own) = on_features(setup)?;
                let tiled = rule
                    .one_step
                    .zip(self.of_basis())
                    .map(|(rule, function)| Box::new((rule, function, settings.clone())));
                let agent = (rule.sampled)(Linear::new(features.clone(), sets).starting_at(first), settings)?;
                Ok((Built::Sampled(agent, tiled), own))
            }
        }
    }

    /// A table or a function, in rewards, from a run's parameters.
    pub fn mean(&self, problem: &AnyProblem, parameters: Vec<f64>) -> Result<Mean> {
        let sets = match problem {
            AnyProblem::Finite(problem) => problem.model.action_sets().clone(),
            AnyProblem::Sampled(problem) => {
                let Spaces { states, actions, columns, .. } = &problem.sampled.spaces;
                if let Some(function) = self.of_basis() {
                    let function = FunctionFile::new(Saved::of(&function, &parameters), actions, columns);
                    return Ok(Mean { function: Some(function), ..Mean::default() });
                }
                ActionSets::full(states.unwrap_or(1), actions.len())?
            }
        };
        Ok(Mean { q: Some(QTable::from_values(&sets, parameters)?), ..Mean::default() })
    }

    pub fn least_error(&self, grader: &Grader) -> Option<LeastError> {
        let exact = &grader.solution().q;
        match self {
            Self::Finite(FiniteFunction::PerAction(function), _) => {
                rl_approx::least_error(function, exact, grader.pairs())
            }
            Self::Finite(FiniteFunction::Shared(function), _) => {
                rl_approx::least_error(function, exact, grader.pairs())
            }
            _ => None,
        }
    }

    fn of_basis(&self) -> Option<Linear<Basis>> {
        let Self::Sampled(ObservedFeatures::Basis(basis), sets, first) = self else { return None };
        Some(Linear::new(basis.clone(), sets).starting_at(first))
    }
}
