//! Q tables and policies as `json.dump` writes them.

use std::path::Path;

use rl_core::Model;
use serde_json::Value;

use crate::{Cells, Data, Error, Frame, GradedFile, Input, Reader, Result, read_text};

const MOST_MEGABYTES: u64 = 1024;

impl Reader {
    /// Reads a list or an object by state. Each entry is a list or an object of values by action, or one action.
    pub(crate) fn json_table(&self, path: &Path, model: &Model) -> Result<GradedFile> {
        let refuse = |reason: String| Error::in_file(path, reason);
        let table: Value = serde_json::from_str(&read_text(path, MOST_MEGABYTES)?)
            .map_err(|error| refuse(format!("it is not JSON: {error}; write null in place of NaN")))?;
        let states =
            entries(&table, "states", model.states(), |state| model.state_labels().get(state).into());
        let mut labels = [Vec::new(), Vec::new()];
        let mut values = Vec::new();
        for (state, row) in states.map_err(refuse)? {
            if let Value::String(_) | Value::Number(_) = row {
                labels[0].push(state);
                labels[1].push(row.as_str().map_or_else(|| row.to_string(), String::from));
                continue;
            }
            let actions =
                entries(row, "actions", model.actions(), |action| model.action_labels().get(action).into());
            for (action, value) in actions.map_err(|reason| refuse(format!("for state {state}, {reason}")))? {
                let not_a_number =
                    || refuse(format!("for state {state}, the value of action {action} is not a number"));
                values.push(value.as_f64().ok_or_else(not_a_number)?);
                labels[0].push(state.clone());
                labels[1].push(action);
            }
        }
        let is_wide = !values.is_empty();
        if is_wide && values.len() < labels[0].len() {
            return Err(refuse("some states have values and others an action; keep one or the other".into()));
        }
        let labels = labels.map(|texts| Cells::Texts((0..texts.len() as i64).collect(), texts));
        let cells = labels.into_iter().chain(is_wide.then_some(Cells::Numbers(values)));
        let columns = ["state", "action", "q"].map(String::from).into_iter().zip(cells).collect();
        let input = Input::in_memory(&path.to_string_lossy(), Data::Frame(Frame { columns }));
        match self.q_table_or_policy(input, model) {
            Ok(file) => Ok(GradedFile { is_wide, ..file }),
            Err(Error::Line { reason, .. }) => Err(refuse(reason)),
            Err(error) => Err(error),
        }
    }
}

/// The entries of an object, or of a list with one for each state or action, under their labels. Nulls are left out.
fn entries<'a>(
    value: &'a Value,
    kind: &str,
    count: usize,
    label: impl Fn(usize) -> String,
) -> Result<Vec<(String, &'a Value)>, String> {
    let mut entries: Vec<_> = match value {
        Value::Object(entries) => entries.iter().map(|(key, value)| (key.clone(), value)).collect(),
        Value::Array(items) if items.len() == count => (0..count).map(label).zip(items).collect(),
        Value::Array(items) => {
            return Err(format!("it lists {} {kind}, and the problem has {count}", items.len()));
        }
        _ => return Err(format!("it must hold a list or an object of {kind}")),
    };
    entries.retain(|(_, value)| !value.is_null());
    Ok(entries)
}
