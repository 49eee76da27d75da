//! Options by name, from an experiment file or another language, read into the structs that hold them.

mod checkpoints;
pub(crate) mod choice;
mod lenient;

pub use checkpoints::Checkpoints;
pub(crate) use checkpoints::MOST_CHECKPOINTS;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{Error, Result};

/// Values by the name of their option, such as `time-limit`.
pub type Values = Map<String, Value>;

/// Options that have yet to be read. A name may have `_` for `-`, and null is an option left out.
///
/// A value is read as its option's type asks: a count may be `1e6` or `"1_000"`, text may be a number, and a list may
/// be text with commas.
#[derive(Clone, Debug, Default)]
pub struct Options {
    unread: Values,
    known: Vec<String>,
}

impl<K: AsRef<str>> FromIterator<(K, Value)> for Options {
    fn from_iter<I: IntoIterator<Item = (K, Value)>>(given: I) -> Self {
        let given = given.into_iter().filter(|(_, value)| !value.is_null());
        Self {
            unread: given.map(|(name, value)| (option_name(name.as_ref()), value)).collect(),
            known: Vec::new(),
        }
    }
}

impl Options {
    /// Takes the options that are fields of a struct.
    pub fn take<T: DeserializeOwned>(&mut self) -> Result<T> {
        T::deserialize(lenient::Fields(self)).map_err(|refusal| refusal.0)
    }

    /// Takes one option as it was given.
    pub(crate) fn take_one(&mut self, name: &str) -> Option<Value> {
        self.known.push(name.into());
        self.unread.shift_remove(name)
    }

    /// Refuses any option that nothing took.
    pub fn finish(self) -> Result<()> {
        match self.unread.into_iter().next() {
            Some((name, _)) => Err(Error::NoSuchOption { name, known: self.known }),
            None => Ok(()),
        }
    }

    /// The names that have been asked for so far.
    pub(crate) fn known(&self) -> &[String] {
        &self.known
    }
}

/// An option's one spelling. Python adds `_` to a reserved word.
pub(crate) fn option_name(name: &str) -> String {
    name.trim_end_matches('_').replace('_', "-").replace("ized", "ised")
}

/// The fields of a configuration. One that is not a struct has none.
pub(crate) fn values_of(configuration: &impl Serialize) -> Values {
    match serde_json::to_value(configuration) {
        Ok(Value::Object(fields)) => {
            fields.into_iter().map(|(name, value)| (option_name(&name), value)).collect()
        }
        _ => Values::new(),
    }
}

/// A configuration, with those of some values that it has fields for.
pub(crate) fn configured<C: Configuration>(defaults: &C, given: &Values) -> Result<C> {
    let fields = values_of(defaults);
    if !fields.keys().any(|name| given.contains_key(name)) {
        return Ok(defaults.clone());
    }
    let chosen = |(name, default): (String, Value)| {
        let value = given.get(&name).cloned().unwrap_or(default);
        (name, value)
    };
    Options::from_iter(fields.into_iter().map(chosen)).take()
}

/// The options of one learner or problem: `()` for none, or a struct whose fields they are.
pub trait Configuration: Clone + Serialize + DeserializeOwned + Send + Sync + 'static {}

impl<C: Clone + Serialize + DeserializeOwned + Send + Sync + 'static> Configuration for C {}

/// A value as people write it, without the quotes that JSON gives text.
pub fn value_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

/// What to write in place of a name that is not known.
pub(crate) fn advice(name: &str, known: &[String]) -> String {
    match known.iter().min_by_key(|known| strsim::damerau_levenshtein(known, name)) {
        Some(near) if strsim::damerau_levenshtein(near, name) <= 2 => format!("did you mean {near}?"),
        Some(_) => format!("the options are {}", known.join(", ")),
        None => "there are none".into(),
    }
}
