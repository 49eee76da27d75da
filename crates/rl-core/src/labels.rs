use std::borrow::Cow;
use std::sync::Arc;

use crate::{Error, Result};

/// What people call a model's states, or its actions.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Labels {
    /// Each goes by its index.
    #[default]
    Numbered,
    /// Each has a name, in order of index.
    Named(Arc<[String]>),
}

impl Labels {
    /// The label of one state or action.
    pub fn get(&self, index: usize) -> Cow<'_, str> {
        match self {
            Self::Numbered => index.to_string().into(),
            Self::Named(names) => names[index].as_str().into(),
        }
    }

    /// The same, as a message or a summary shows it.
    pub fn short(&self, index: usize) -> String {
        Self::shortened(&self.get(index))
    }

    /// Any label on one line of at most 60 letters, with nothing that a terminal would obey. A long one keeps both its
    /// ends, since labels often differ only at one.
    pub fn shortened(label: &str) -> String {
        const KEPT: usize = 29;
        let is_obeyed = |letter: char| {
            letter.is_control() || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        };
        let mut letters =
            Vec::from_iter(label.chars().map(|letter| if is_obeyed(letter) { '\u{fffd}' } else { letter }));
        if letters.len() > 2 * KEPT + 2 {
            letters.splice(KEPT..letters.len() - KEPT, ['…']);
        }
        letters.into_iter().collect()
    }

    /// The first few of some labels, for a message.
    pub fn list(&self, indices: impl ExactSizeIterator<Item = usize>) -> String {
        const SHOWN: usize = 6;
        let hidden = indices.len().saturating_sub(SHOWN);
        let shown = indices.take(SHOWN).map(|index| self.short(index)).collect::<Vec<_>>().join(", ");
        if hidden > 0 { format!("{shown} and {hidden} more") } else { shown }
    }

    /// How many states or actions there are, when `used` of them are in use. It is an error if some lack a name.
    pub(crate) fn covering(&self, kind: &'static str, used: usize) -> Result<usize> {
        match self {
            Self::Numbered => Ok(used),
            Self::Named(names) if used <= names.len() => Ok(names.len()),
            Self::Named(names) => Err(Error::NoSuchIndex { kind, index: used - 1, count: names.len() }),
        }
    }
}

impl<T: ToString> FromIterator<T> for Labels {
    fn from_iter<I: IntoIterator<Item = T>>(names: I) -> Self {
        Self::Named(names.into_iter().map(|name| name.to_string()).collect())
    }
}
