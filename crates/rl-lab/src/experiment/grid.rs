//! From an experiment file to the options of each of its cells.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::options::{advice, option_name};
use crate::{
    Checkpoints, Error, Folder, LearnOptions, Options, ProblemOptions, Registry, Result, Values, value_text,
};

const MOST_CELLS: usize = 100_000;
/// Options of which only one can be given, so that a learner's own table displaces the others.
const RIVALS: [&[&str]; 2] = [&["epsilon", "temperature", "behaviour"], &["steps", "episodes"]];

/// One point of the grid.
pub(crate) struct Point {
    pub problem: ProblemOptions,
    pub learn: LearnOptions,
    /// Its values of the keys that are lists, and of all keys.
    pub axes: Values,
    pub given: Values,
}

impl Point {
    /// The files that it reads, by the names that it has for them.
    pub fn files(&self) -> BTreeMap<PathBuf, PathBuf> {
        let source = &self.problem.source;
        source
            .names()
            .chain(self.learn.names())
            .map(|name| (name.into(), source.folder.input(name).name().to_owned()))
            .filter(|(_, path): &(PathBuf, PathBuf)| path.is_file())
            .collect()
    }
}

/// A key, and the values that it takes.
#[derive(Clone)]
struct Entry {
    option: String,
    values: Vec<Value>,
    is_axis: bool,
    line: usize,
}

struct ExperimentFile<'a> {
    name: &'a str,
    text: &'a str,
    registry: &'a Registry,
}

/// The experiment's title, if it has one, and each cell's options and axes: problem by problem, then learner by
/// learner, then with the file's first axis changing slowest.
pub(crate) fn expand(
    name: &str,
    text: &str,
    folder: &Folder,
    registry: &Registry,
) -> Result<(Option<String>, Vec<Point>)> {
    let source = ExperimentFile { name, text, registry };
    let table = DeTable::parse(text).map_err(|error| {
        source.error(source.line(error.span().map_or(0, |span| span.start)), error.message())
    })?;
    let (mut shared, tables) = source.entries(table.get_ref(), true)?;
    let mut take =
        |option| shared.iter().position(|entry| entry.option == option).map(|place| shared.remove(place));
    let title = take("title").map(|entry| value_text(&entry.values[0]));
    let problems = take("problem")
        .ok_or_else(|| Error::Input(format!("{name}: it needs a problem, such as problem = \"cliff\"")))?;
    let algos: Vec<Option<String>> = match take("algo") {
        Some(entry) => entry
            .values
            .iter()
            .flat_map(|names| {
                Vec::from_iter(value_text(names).split(',').map(|name| Some(name.trim().into())))
            })
            .collect(),
        None if tables.is_empty() => vec![None],
        None => tables.iter().map(|(algo, _)| Some(algo.option.clone())).collect(),
    };
    if let Some((algo, _)) = tables.iter().find(|(algo, _)| !algos.contains(&Some(algo.option.clone()))) {
        return Err(source.error(algo.line, format_args!("{} has settings, but is not in algo", algo.option)));
    }

    let mut cells = Vec::new();
    for (problem, algo) in
        problems.values.iter().flat_map(|problem| algos.iter().map(move |algo| (problem, algo)))
    {
        let own = tables
            .iter()
            .find(|(table, _)| Some(&table.option) == algo.as_ref())
            .map_or(&[][..], |(_, own)| own);
        let displaces = |own: &Entry, option: &str| {
            own.option == option
                || RIVALS.iter().any(|rivals| rivals.contains(&&*own.option) && rivals.contains(&option))
        };
        let entries = Vec::from_iter(
            shared.iter().filter(|entry| !own.iter().any(|own| displaces(own, &entry.option))).chain(own),
        );
        let count = entries.iter().try_fold(1_usize, |count, entry| count.checked_mul(entry.values.len()));
        let Some(count) = count.filter(|count| count.saturating_add(cells.len()) <= MOST_CELLS) else {
            return Err(Error::Input(format!("{name}: its grid has more than {MOST_CELLS} cells")));
        };
        for index in 0..count {
            let mut stride = count;
            let chosen = Vec::from_iter(entries.iter().map(|&entry| {
                stride /= entry.values.len();
                (entry, &entry.values[index / stride % entry.values.len()])
            }));
            let mut options =
                Options::from_iter(chosen.iter().map(|&(entry, value)| (&entry.option, value.clone())));
            let (mut problem, mut learn) =
                source.take(&value_text(problem), &mut options).map_err(|error| error.within(name))?;
            problem.source.folder = folder.clone();
            learn.algo = Vec::from_iter(algo.clone());
            learn.checkpoints.get_or_insert(Checkpoints::CURVE);
            let given = |only_axes: bool| {
                let kept = chosen.iter().filter(|(entry, _)| entry.is_axis || !only_axes);
                kept.map(|&(entry, value)| (entry.option.clone(), value.clone())).collect()
            };
            cells.push(Point { problem, learn, axes: given(true), given: given(false) });
        }
    }
    Ok((title, cells))
}

type LearnerTables = Vec<(Entry, Vec<Entry>)>;

impl ExperimentFile<'_> {
    fn line(&self, offset: usize) -> usize {
        1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
    }

    fn error(&self, line: usize, reason: impl std::fmt::Display) -> Error {
        Error::Input(format!("{}, line {line}: {reason}", self.name))
    }

    fn take(&self, problem: &str, options: &mut Options) -> Result<(ProblemOptions, LearnOptions)> {
        let problem = ProblemOptions::take(problem, self.registry, options)?;
        let learn = LearnOptions::take(self.registry, options)?;
        learn.check().map(|()| (problem, learn))
    }

    /// A table's keys in the order of the file, and the tables of learners within it.
    fn entries(&self, table: &DeTable, is_top: bool) -> Result<(Vec<Entry>, LearnerTables)> {
        let mut keys = Vec::from_iter(table);
        let mut entries = Vec::<Entry>::new();
        let mut tables = Vec::new();
        keys.sort_by_key(|(key, _)| key.span().start);
        for (key, value) in keys {
            let option = match value.get_ref() {
                DeValue::Table(_) if self.registry.learner(key.get_ref()).is_ok() => {
                    key.get_ref().to_string()
                }
                _ => option_name(key.get_ref()),
            };
            let line = self.line(key.span().start);
            let mut entry = Entry { option, values: Vec::new(), is_axis: false, line };
            if let (DeValue::Table(own), true) = (value.get_ref(), is_top) {
                self.registry.learner(&entry.option).map_err(|error| self.error(line, error))?;
                tables.push((entry, self.entries(own, false)?.0));
                continue;
            }
            self.check_key(&entry, is_top)?;
            if let Some(earlier) = entries.iter().find(|earlier| earlier.option == entry.option) {
                return Err(
                    self.error(line, format_args!("{} is also on line {}", entry.option, earlier.line))
                );
            }
            (entry.values, entry.is_axis) = match self.value(value)? {
                Value::Array(values) if values.is_empty() => {
                    return Err(self.error(line, format_args!("the list of {} is empty", entry.option)));
                }
                Value::Array(_)
                    if ["score", "tolerance", "seeds", "seed", "title"].contains(&&*entry.option) =>
                {
                    return Err(self.error(line, format_args!("{} cannot be a list", entry.option)));
                }
                Value::Array(values) if entry.option != "measures" => (values, true),
                value => (vec![value], false),
            };
            entry.values.iter().try_for_each(|value| self.check_value(&entry, value))?;
            entries.push(entry);
        }
        Ok((entries, tables))
    }

    fn check_key(&self, Entry { option, line, .. }: &Entry, is_top: bool) -> Result<()> {
        let mut options = Options::default();
        self.take("", &mut options)?;
        let known = [options.known(), &["problem".into(), "title".into()]].concat();
        if ["problem", "title", "algo", "score", "tolerance", "measures"].contains(&option.as_str())
            && !is_top
        {
            return Err(self.error(
                *line,
                format_args!("{option} is for the whole experiment; move it above the first table"),
            ));
        } else if known.contains(option) {
            return Ok(());
        }

        Err(self.error(*line, format_args!("there is no key `{option}`; {}", advice(option, &known))))
    }

    fn check_value(&self, Entry { option, line, .. }: &Entry, value: &Value) -> Result<()> {
        let checked = match (option.as_str(), value) {
            (_, Value::Array(_)) if option != "measures" => {
                Err(Error::Input("a list holds single values".into()))
            }
            ("problem" | "title", _) => Ok(()),
            ("algo", names) => {
                value_text(names).split(',').try_for_each(|name| self.registry.learner(name).map(drop))
            }
            _ => self.take("", &mut Options::from_iter([(option, value.clone())])).map(drop),
        };
        checked.map_err(|reason| self.error(*line, reason))
    }

    fn value(&self, value: &Spanned<DeValue>) -> Result<Value> {
        let number = |text: &str| {
            text.parse::<u64>()
                .map(Value::from)
                .or_else(|_| text.parse::<f64>().map(Value::from))
                .ok()
                .filter(Value::is_number)
        };
        let found = match value.get_ref() {
            DeValue::String(text) => Some(text.as_ref().into()),
            DeValue::Boolean(flag) => Some((*flag).into()),
            DeValue::Integer(whole) => number(whole.as_str()).filter(|_| whole.radix() == 10),
            DeValue::Float(real) => number(real.as_str()),
            DeValue::Array(values) => {
                Some(Value::Array(values.iter().map(|value| self.value(value)).collect::<Result<_>>()?))
            }
            DeValue::Datetime(_) | DeValue::Table(_) => None,
        };
        found.ok_or_else(|| {
            self.error(
                self.line(value.span().start),
                "write text, a decimal number, true, false, or a list of those",
            )
        })
    }
}
