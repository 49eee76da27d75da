//! What tells one cell's runs from another's.

use std::path::Path;

use rl_core::Model;
use serde_json::{Value, json};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use super::store::Key;
use crate::job::Job;
use crate::results::FIRST_MEASURES;
use crate::{AnyProblem, Cell, Registry, Result};

/// Raise this whenever the same settings and seed give other bits, so that old runs are not mixed with new.
const RUNS_VERSION: u32 = 1;

/// A hash of a problem's content, whatever it is called.
pub(super) fn of_problem(problem: &AnyProblem) -> u128 {
    let mut hasher = Xxh3::new();
    match problem {
        AnyProblem::Finite(problem) => hash_model(&problem.model, &mut hasher),
        AnyProblem::Sampled(sampled) => {
            hasher.update(problem.entry().map_or("", |entry| &entry.name).as_bytes());
            sampled
                .sampled
                .options
                .iter()
                .for_each(|(name, value)| hasher.update(format!("\0{name}={value}").as_bytes()));
        }
    }
    hasher.digest128()
}

fn hash_model(model: &Model, hasher: &mut Xxh3) {
    let sets = model.action_sets();
    let mut add = |words: [u64; 4]| hasher.update(words.map(u64::to_le_bytes).as_flattened());
    for pair in 0..sets.pairs() {
        add([u64::MAX, sets.state(pair) as u64, sets.action(pair) as u64, 0]);
        for outcome in model.outcomes(pair) {
            add([
                outcome.next_state as u64,
                outcome.probability.to_bits(),
                outcome.reward.to_bits(),
                outcome.terminated.into(),
            ]);
        }
    }
    model.start().iter().for_each(|&(state, share)| add([u64::MAX - 1, state as u64, share.to_bits(), 0]));
    // Labels place the states that features are built on, and match the rows of policy files.
    for (labels, count) in [(model.state_labels(), sets.states()), (model.action_labels(), sets.actions())] {
        (0..count).for_each(|index| hasher.update(format!("{}\0", labels.get(index)).as_bytes()));
    }
}

/// A hash of a cell's problem, its settings with their defaults, its measures, and the files that they name.
pub(super) fn of_cell(job: &Job, content: u128, cell: &Cell) -> Result<Key> {
    let problem = job.problem.problem;
    let options = &job.options;
    let hash_file = |name: Option<&str>| {
        let input = name.map(|name| problem.folder().input(name));
        let hash = |input: rl_io::Input| {
            Ok::<_, crate::Error>(hash_of(input.name())? + input.sheet().unwrap_or_default())
        };
        input.filter(|input| input.name().is_file()).map(hash).transpose()
    };
    // A measure that joins the usual ones must not orphan the runs that were stored without it.
    let mut measures = cell.measures.clone();
    if options.measures.is_empty() {
        measures.retain(|measure| FIRST_MEASURES.contains(measure));
    }
    let target = options.own.get("target").and_then(Value::as_str);
    let mut identity = vec![
        json!(RUNS_VERSION),
        json!(content.to_string()),
        json!(problem.finite().and_then(|problem| problem.grid.as_ref()).map(|grid| grid.width())),
        json!(cell.info.gamma),
        json!(cell.info.objective),
        json!(cell.description.algo),
        json!(cell.description.settings),
        json!(measures),
        json!(problem.finite().is_none().then_some((options.rollouts, options.time_limit.is_some()))),
        json!([
            hash_file(options.behaviour.as_deref())?,
            hash_file(target)?,
            hash_file(options.features.as_deref())?
        ]),
    ];
    if let Some(table) = options.initial_table() {
        identity.push(json!(hash_file(Some(table))?));
    }
    // Code from outside has no version, so what it does stands for it.
    if !Registry::is_built_in(&job.entry, problem.entry().filter(|_| problem.finite().is_none())) {
        identity.push(json!(job.fingerprint()?));
        identity.push(json!(options.names().map(Some).map(hash_file).collect::<Result<Vec<_>>>()?));
    }
    Ok(xxh3_128(Value::from(identity).to_string().as_bytes()))
}

fn hash_of(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).map_err(|cause| rl_io::Error::Read { path: path.into(), cause })?;
    Ok(xxh3_128(&bytes).to_string())
}
