use std::time::Instant;

use rl_core::{ActionSets, Labels, Log, PolicyTable};
use rl_eval::{Estimates, Evaluation, Interval, Offline};
use rl_io::{Content, Graded};
use serde::Serialize;

use super::{Loaded, LogInfo, LogOptions};
use crate::{Error, Missing, Objective, Result};

/// Below this many effective episodes, importance sampling rests on a few lucky ones.
const FEW_EFFECTIVE: f64 = 100.0;

/// What [`evaluate`] found. Values are costs if the log minimises.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Evaluated {
    /// The log.
    #[serde(flatten)]
    pub info: LogInfo,
    /// The recommended estimate.
    pub estimate: Option<Interval>,
    /// Why there is none, if so.
    pub estimate_note: Option<String>,
    /// Which estimator that is.
    pub recommended: Option<&'static str>,
    /// Every estimator's.
    pub estimates: Estimates,
    /// How many episodes of the policy itself the importance weights are worth.
    pub effective_episodes: f64,
    /// What the logged episodes earned.
    pub logged_return: Option<Interval>,
    /// `logged`, or `estimated` from each action's share of its state's rows.
    pub propensities: &'static str,
    /// The time that estimating took.
    pub seconds: f64,
    /// The log's labels of states and of actions.
    #[serde(skip)]
    pub labels: [Labels; 2],
}

/// Estimates what a policy would earn, from a log. `policy` is `uniform`, a policy table or a Q table.
pub fn evaluate(options: &LogOptions, policy: &str, missing: Missing) -> Result<Evaluated> {
    let Loaded { content, discount, mut info, disorder } = options.load(false)?;
    let Content::Labelled(log) = content else {
        return Err(Error::Usage("a policy table needs states that are labels, and this log's are numbers; name label columns with --state".into()));
    };
    let (table, actions) = read_policy(policy, &log, options)?;
    let table = if missing == Missing::Uniform { filled(&table, log.action_sets())? } else { table };

    let started = Instant::now();
    let offline = Offline::new(&log, discount)?;
    let evaluation = match (disorder, offline.evaluate(&table)) {
        (Some(reason), _) => Err(reason),
        (_, Err(error)) if error.is_not_finite() => Err(format!("in the log's own model, {error}")),
        (_, evaluation) => Ok(evaluation.map_err(|error| Missing::explain(policy, error))?),
    };
    if log.propensities().is_none() {
        info.notes.push("The log has no propensities, so the behaviour was estimated from each action's share of its state's rows".into());
    }
    let mut evaluated = Evaluated {
        estimate: None,
        estimate_note: evaluation.as_ref().err().cloned(),
        recommended: None,
        estimates: Estimates::default(),
        effective_episodes: 0.0,
        logged_return: info.objective.signed(super::logged_return(&offline)?),
        propensities: if log.propensities().is_some() { "logged" } else { "estimated" },
        seconds: 0.0,
        labels: [log.state_labels().clone(), log.action_labels().clone()],
        info,
    };
    if let Ok(evaluation) = evaluation {
        evaluated.enter(&evaluation, &offline, log.state_labels(), &actions);
    }
    Ok(Evaluated { seconds: started.elapsed().as_secs_f64(), ..evaluated })
}

impl Evaluated {
    fn enter(&mut self, evaluation: &Evaluation, offline: &Offline, states: &Labels, actions: &Labels) {
        let Evaluation { estimate, recommended, estimates, effective_episodes, overlap, .. } = evaluation;
        let unshown = overlap.example.map(|(state, action)| {
            let state = states.short(state);
            let often: f64 = format!("{:.1e}", overlap.unshown).parse().unwrap_or(overlap.unshown);
            let example = action.map_or(format!("by reaching state {state}"), |action| {
                format!("by taking {} in state {state}", actions.short(action))
            });
            format!("the policy goes beyond what the log shows about {often} times an episode, as {example}")
        });
        if evaluation.doubts_propensities {
            self.propensities = "estimated";
            self.info.notes.push("The propensities are too small to be those of the actions taken, so the behaviour was estimated instead".into());
        }
        self.effective_episodes = *effective_episodes;
        if estimate.is_none() {
            self.estimate_note = unshown.map(|reason| format!("there is no overlap: {reason}"));
            return;
        }
        self.info.note_splitting(offline);
        let unshown = unshown.filter(|_| !overlap.is_lacking());
        self.info
            .notes
            .extend(unshown.map(|reason| format!("The recommended interval is widened, since {reason}")));
        if *effective_episodes < FEW_EFFECTIVE {
            self.info.notes.push("With so few effective episodes, do not trust importance sampling or per-decision doubly robust".into());
        }
        self.estimate = self.info.objective.signed(*estimate);
        self.recommended = Some(*recommended);
        self.estimates = estimates.map(|estimate| self.info.objective.signed(estimate));
    }
}

fn read_policy(name: &str, log: &Log, options: &LogOptions) -> Result<(PolicyTable, Labels)> {
    if name == "uniform" {
        let sets = ActionSets::full(log.action_sets().states(), log.action_sets().actions())?;
        return Ok((PolicyTable::uniform(&sets), log.action_labels().clone()));
    }
    Ok(match options.reading.reader().policy_for_log(options.folder.input(name), log)? {
        (Graded::Policy(policy), actions) => (policy, actions),
        (Graded::Q(q), actions) => (Objective::new(options.minimize).signed(q).greedy_policy(), actions),
    })
}

/// The policy, but uniform over the logged actions in the states that it leaves out.
fn filled(policy: &PolicyTable, logged: &ActionSets) -> Result<PolicyTable> {
    let own = policy.action_sets();
    let sets = ActionSets::masked(own.states(), own.actions(), |state, action| {
        if policy.covers(state) { own } else { logged }.pair(state, action).is_some()
    })?;
    let chances = (0..sets.states())
        .flat_map(|state| sets.actions_of(state).map(move |action| policy.probability(state, action)));
    Ok(PolicyTable::new(&sets, chances.collect())?.filled_uniformly())
}
