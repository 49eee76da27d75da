//! What values start at.

use rl_core::{Model, ModelBuilder, Outcome, QTable};
use rl_io::{Graded, Reader};
use rl_tabular::Settings;

use crate::{AnyProblem, Error, LearnOptions, Result, Spaces};

impl LearnOptions {
    /// The number that `initial` gives, or else 0.
    pub(crate) fn initial_value(&self) -> f64 {
        self.initial.as_ref().and_then(|text| text.trim().parse().ok()).unwrap_or(0.0)
    }

    /// The table that `initial` names, unless it gives a number.
    pub(crate) fn initial_table(&self) -> Option<&str> {
        self.initial.as_deref().filter(|text| text.trim().parse::<f64>().is_err())
    }

    /// The usual settings, starting from those.
    pub(super) fn starting_settings(&self, problem: &AnyProblem) -> Result<Settings> {
        let objective = problem.info().objective;
        let settings =
            Settings::new(problem.discount()).initial_value(objective.signed(self.initial_value()));
        let Some(name) = self.initial_table() else { return Ok(settings) };
        let table = match problem {
            AnyProblem::Finite(problem) => read(name, &problem.reader, &problem.folder, &problem.model)?,
            AnyProblem::Sampled(problem) => {
                read(name, &Reader::default(), &problem.folder, &pairs_of(&problem.sampled.spaces)?)?
            }
        };
        Ok(settings.initial_table(objective.signed(table)))
    }
}

/// Every reachable pair needs a finite value. No run meets the others.
fn read(name: &str, reader: &Reader, folder: &crate::Folder, model: &Model) -> Result<QTable> {
    let input = folder.input(name);
    if !input.exists() {
        return Err(Error::bad_option("initial", name, "it is neither a number nor a file"));
    }
    let Graded::Q(mut table) = reader.q_table_or_policy(input, model)?.table else {
        return Err(Error::Input(format!("{name} is a policy; --initial needs a table of Q values")));
    };
    let lacks_a_value = |&state: &usize| table.row(state).iter().any(|value| !value.is_finite());
    let lacking = Vec::from_iter(model.reachable().into_iter().filter(lacks_a_value));
    if !lacking.is_empty() {
        let states = model.state_labels().list(lacking.into_iter());
        return Err(Error::Input(format!(
            "{name}: --initial needs a finite value for every action, and these states lack one: {states}"
        )));
    }
    table.values_mut().iter_mut().filter(|value| !value.is_finite()).for_each(|value| *value = 0.0);
    Ok(table)
}

/// A model with the states and actions of a problem that has none, to read a table by.
fn pairs_of(spaces: &Spaces) -> Result<Model> {
    let Some(states) = spaces.states.filter(|_| !spaces.has_masks) else {
        return Err(Error::Usage(
            "a table for --initial needs numbered states without masks; give a number".into(),
        ));
    };
    let mut builder = ModelBuilder::new();
    builder.action_labels(spaces.actions.iter().collect());
    for state in 0..states {
        for action in 0..spaces.actions.len() {
            builder.add(state, action, Outcome::to(state).with_reward(1.0));
        }
    }
    Ok(builder.build()?)
}
