//! The built-in learners. The order of a configuration's fields is part of the key of stored runs.

use std::num::{NonZeroU64, NonZeroUsize};

use rl_approx::{FrozenReplay, GreedyGq, GuardedGreedyGq, OneStep, Td, TrueOnlineSarsa};
use rl_core::{Policy, PolicyTable, Schedule};
use rl_eval::PlugIn;
use rl_tabular::{
    DoubleQ, DynaQ, ExpectedSarsa, MaxminQ, MonteCarlo, NStepSarsa, NaiveNStepQ, OffPolicyTraces, Prediction,
    QLearning, QReplay, Replay, Sampling, Sarsa, SarsaLambda, SpeedyQ, TraceKind, Traces, UcbQ,
    VarianceReducedQ, Visits,
};
use serde::{Deserialize, Serialize};

use super::{FeatureRule, LearnerEntry as Entry, Setup};
use crate::{Error, Result};

/// Declares configurations, each as `Name { option: Type = default }`.
macro_rules! configurations {
    ($($name:ident { $($option:ident: $type:ty = $default:expr),* })*) => {$(
        #[derive(Clone, Serialize, Deserialize)]
        struct $name { $($option: $type),* }

        impl Default for $name {
            fn default() -> Self {
                Self { $($option: $default),* }
            }
        }
    )*};
}
pub(super) use configurations;

configurations! {
    Toward { target: Option<String> = None }
    OnPolicyMc { visits: Visits = Visits::First }
    OffPolicyMc { target: Option<String> = None, visits: Visits = Visits::First, sampling: Sampling = Sampling::Weighted }
    NStep { n: NonZeroUsize = nonzero(4), target: Option<String> = None }
    NaiveNStep { n: NonZeroUsize = nonzero(2) }
    Lambda { lambda: f64 = 0.9, traces: TraceKind = TraceKind::Replacing }
    LambdaToward { target: Option<String> = None, lambda: f64 = 0.9, traces: TraceKind = TraceKind::Replacing }
    Replaying {
        replays: usize = Replay::default().replays,
        buffer: NonZeroUsize = nonzero(Replay::default().capacity),
        prioritised: bool = false,
        freeze: Option<NonZeroU64> = NonZeroU64::new(100)
    }
    Gq { target: Option<String> = None, helper_rate: Option<f64> = None }
    Offline { lambda: f64 = 0.9 }
    Dyna { replays: usize = 4 }
    Ucb { bonus: Option<f64> = None }
}

/// About how often an exploring behaviour takes the action that an off-policy trace follows.
const ON_TARGET: f64 = 0.6;

#[rustfmt::skip]
pub(super) fn built_in() -> Vec<Entry> {
    let td = LambdaToward { lambda: 0.0, ..LambdaToward::default() };
    vec![
        Entry::tabular("auto", "The recommended learner, with nothing to tune: vr-q, or sarsa-lambda with features", (), auto)
            .or_features((), auto_on_features)
            .without_step_size(),
        Entry::tabular("q-learning", "Bootstraps from the best next action", (),
            |_, setup| Ok(QLearning::new(&setup.sets, setup.settings.clone())?))
            .or_features((), |_, _| Ok(FeatureRule::new(OneStep::QLearning))),
        Entry::tabular("sarsa", "Bootstraps from the next action taken", (),
            |_, setup| Ok(Sarsa::new(&setup.sets, setup.settings.clone())?))
            .or_features((), |_, _| Ok(FeatureRule::new(OneStep::Sarsa))),
        Entry::tabular("expected-sarsa", "Bootstraps from the mean under a policy", Toward::default(), expected_sarsa)
            .or_features(Toward::default(),
                |options, setup| Ok(FeatureRule::new(OneStep::ExpectedSarsa(setup.policy(&options.target)?))))
            .help("target", "The policy whose value is learned: greedy, uniform or a table [default: greedy for \
                learners that are always off-policy, and otherwise the behaviour]"),
        Entry::tabular("double-q", "Picks with one table and values with another", (),
            |_, setup| Ok(DoubleQ::new(&setup.sets, setup.settings.clone())?)),
        Entry::rule("maxmin-q", "Bootstraps from the least of several tables", MaxminQ { tables: 2 })
            .help("tables", "The number of tables"),
        Entry::tabular("speedy-q", "Q-learning in epochs, with a large step on the change in its target", (),
            |_, setup| Ok(SpeedyQ::new(&setup.sets, setup.settings.clone())?))
            .step_size(Schedule::FORGETFUL_MEAN),
        Entry::tabular("vr-q", "Variance-reduced Q-learning with centring, about as accurate as its samples allow", (),
            |_, setup| Ok(VarianceReducedQ::new(&setup.sets, setup.settings.clone())?))
            .without_step_size(),
        Entry::tabular("plug-in", "Counts transitions and solves that model: the yardstick", (), plug_in)
            .without_step_size(),
        Entry::tabular("mc", "Monte Carlo control, on-policy", OnPolicyMc::default(), on_policy_mc)
            .help("visits", "Which of an episode's visits give a return: first or every"),
        Entry::tabular("mc-off-policy", "Monte Carlo control by importance sampling", OffPolicyMc::default(), off_policy_mc)
            .help("sampling", "The kind of importance sampling: weighted or ordinary"),
        Entry::tabular("n-step-sarsa", "SARSA on n rewards; importance-corrected with a target", NStep::default(), n_step_sarsa)
            .help("n", "The number of rewards in a return"),
        // A cut would shorten its returns, and so move its target.
        Entry::tabular("naive-n-step-q", "Q-learning on n rewards with no correction, and so biased", NaiveNStep::default(), naive_n_step_q)
            .without_restarts(),
        Entry::tabular("sarsa-lambda", "SARSA with eligibility traces; true online with features", Lambda::default(),
            |options, setup| Ok(SarsaLambda::new(followed(options.traces()?, 1.0, setup), &setup.sets, setup.settings.clone())?))
            .or_features(Lambda { traces: TraceKind::Dutch, ..Lambda::default() }, true_online_sarsa)
            .help("lambda", "How slowly traces decay, from 0 to 1")
            .help("traces", "What a visit does to its trace: accumulating, replacing or dutch"),
        Entry::tabular("q-lambda", "Watkins's Q(λ): traces cut by exploring", Lambda::default(),
            |options, setup| Ok(OffPolicyTraces::watkins(followed(options.traces()?, ON_TARGET, setup), &setup.sets, setup.settings.clone())?)),
        Entry::tabular("tree-backup", "Traces scaled by the target's probabilities", LambdaToward::default(),
            |options, setup| Ok(OffPolicyTraces::tree_backup(
                target_or_greedy(&options.target, setup)?, followed(options.traces()?, ON_TARGET, setup),
                &setup.sets, setup.settings.clone())?)),
        Entry::tabular("retrace", "Traces scaled by truncated importance ratios", LambdaToward::default(),
            |options, setup| Ok(OffPolicyTraces::retrace(
                target_or_greedy(&options.target, setup)?, followed(options.traces()?, ON_TARGET, setup),
                &setup.sets, setup.settings.clone())?)),
        Entry::tabular("q-replay", "Q-learning that replays stored steps", Replaying::default(), replay)
            .or_features(Replaying::default(), frozen_replay)
            .help("replays", "Replayed or imagined steps after each real one")
            .help("buffer", "How many steps are kept for replay")
            .help("prioritised", "Replay steps with large errors more often")
            .help("freeze", "With features, the steps for which replay's target stays frozen"),
        Entry::on_features("greedy-gq", "Q-learning corrected so that features cannot make it diverge", Gq::default(), greedy_gq)
            .help("helper-rate", "The step size of Greedy-GQ's second weights, as a multiple of --alpha [default: it \
                starts small, and is raised whenever values run away]"),
        Entry::tabular("dyna-q", "Q-learning that imagines steps from its counts", Dyna::default(),
            |options, setup| Ok(DynaQ::new(options.replays, &setup.sets, setup.settings.clone())?)),
        // Restarts would do its exploring for it.
        Entry::tabular("q-ucb", "Q-learning that explores by a count bonus", Ucb::default(), ucb)
            .behaviour(Policy::Greedy)
            .without_restarts()
            .help("bonus", "The size c of the count bonus [default: the largest reward times 1/(1 − γ), or times 100 \
                if that is less]"),
        Entry::tabular("td", "State values by TD(0), or TD(λ) if --lambda is given", td.clone(),
            tabular_td)
            .or_features(LambdaToward { traces: TraceKind::Dutch, ..td }, linear_td)
            .predicting(),
        Entry::tabular("lambda-return", "State values by the offline λ-return, on-policy", Offline::default(), lambda_return)
            .predicting(),
        Entry::tabular("mc-prediction", "State values by Monte Carlo", OffPolicyMc::default(), mc_prediction)
            .predicting(),
    ]
}

fn nonzero(count: usize) -> NonZeroUsize {
    NonZeroUsize::new(count).expect("no default is 0")
}

impl Lambda {
    fn traces(&self) -> Result<Traces> {
        Ok(Traces::new(self.lambda, self.traces)?)
    }
}

impl LambdaToward {
    fn traces(&self) -> Result<Traces> {
        Ok(Traces::new(self.lambda, self.traces)?)
    }
}

fn target_or_greedy(name: &Option<String>, setup: &mut Setup) -> Result<Policy> {
    Ok(setup.policy(name)?.unwrap_or(Policy::Greedy))
}

/// Refuses an option that has no meaning with features.
fn refuse_if(is_given: bool, reason: &str) -> Result<()> {
    if is_given { Err(Error::Usage(format!("with features, {reason}"))) } else { Ok(()) }
}

fn auto(_: &mut (), setup: &mut Setup) -> Result<VarianceReducedQ> {
    setup.stands_for = Some("vr-q");
    Ok(VarianceReducedQ::new(&setup.sets, setup.settings.clone())?)
}

fn auto_on_features(_: &mut (), setup: &mut Setup) -> Result<FeatureRule> {
    setup.stands_for = Some("sarsa-lambda");
    true_online_sarsa(&mut Lambda { traces: TraceKind::Dutch, ..Lambda::default() }, setup)
}

fn plug_in(_: &mut (), Setup { sets, settings, .. }: &mut Setup) -> Result<PlugIn> {
    Ok(PlugIn::new(settings.initial_q(sets), settings.discount, settings.behaviour.clone())?)
}

fn lambda_return(options: &mut Offline, setup: &mut Setup) -> Result<Prediction> {
    let Traces { lambda, .. } = followed(Traces::new(options.lambda, TraceKind::Accumulating)?, 1.0, setup);
    Ok(Prediction::lambda_return(lambda, &setup.sets, setup.settings.clone())?)
}

fn expected_sarsa(options: &mut Toward, setup: &mut Setup) -> Result<ExpectedSarsa> {
    Ok(match setup.policy(&options.target)? {
        Some(policy) => ExpectedSarsa::toward(policy, &setup.sets, setup.settings.clone())?,
        None => ExpectedSarsa::new(&setup.sets, setup.settings.clone())?,
    })
}

fn n_step_sarsa(options: &mut NStep, setup: &mut Setup) -> Result<NStepSarsa> {
    setup.looks_ahead(options.n.get() as f64);
    Ok(match setup.policy(&options.target)? {
        Some(policy) => NStepSarsa::toward(policy, options.n.get(), &setup.sets, setup.settings.clone())?,
        None => NStepSarsa::new(options.n.get(), &setup.sets, setup.settings.clone())?,
    })
}

fn naive_n_step_q(options: &mut NaiveNStep, setup: &mut Setup) -> Result<NaiveNStepQ> {
    setup.looks_ahead(options.n.get() as f64);
    Ok(NaiveNStepQ::new(options.n.get(), &setup.sets, setup.settings.clone())?)
}

/// Says how far some traces look ahead, if each outlives a step's action with some probability.
fn followed(traces: Traces, survival: f64, setup: &mut Setup) -> Traces {
    let decay = setup.settings.discount.get() * traces.lambda.get() * survival;
    setup.looks_ahead((1.0 - decay).recip());
    traces
}

/// Monte Carlo bootstraps only where a return is cut short, so its horizon is counted in those cuts.
fn average_returns(setup: &mut Setup) {
    let cuts = [setup.plan.time_limit, setup.plan.restart_every].into_iter().flatten();
    let longest_return = cuts.map(NonZeroU64::get).min().map_or(f64::INFINITY, |steps| steps as f64);
    setup.usual_step_size = Box::new(move |horizon| {
        Schedule::scaled_polynomial(1.0, 0.75, (2.0 * (horizon / longest_return).round() - 1.0).max(1.0))
    });
}

fn on_policy_mc(options: &mut OnPolicyMc, setup: &mut Setup) -> Result<MonteCarlo> {
    average_returns(setup);
    Ok(MonteCarlo::new(options.visits, &setup.sets, setup.settings.clone())?)
}

fn off_policy_mc(options: &mut OffPolicyMc, setup: &mut Setup) -> Result<MonteCarlo> {
    average_returns(setup);
    note_long_returns(setup);
    let policy = target_or_greedy(&options.target, setup)?;
    Ok(MonteCarlo::toward(policy, options.sampling, options.visits, &setup.sets, setup.settings.clone())?)
}

fn note_long_returns(setup: &mut Setup) {
    if !setup.plan.cuts() && setup.problem.is_some_and(|problem| !problem.model.dynamics().has_endings) {
        let note = "multiplies importance ratios over very long returns here, and will barely learn; set a short --time-limit";
        setup.notes.push(note.into());
    }
}

fn true_online_sarsa(options: &mut Lambda, _: &mut Setup) -> Result<FeatureRule> {
    refuse_if(options.traces != TraceKind::Dutch, "sarsa-lambda has only dutch traces; leave out --traces")?;
    Ok(FeatureRule::new(TrueOnlineSarsa::new(options.traces()?.lambda)))
}

fn replay(options: &mut Replaying, setup: &mut Setup) -> Result<QReplay> {
    options.freeze = None;
    let replay = Replay {
        capacity: options.buffer.get(),
        replays: options.replays,
        is_prioritised: options.prioritised,
    };
    Ok(QReplay::new(replay, &setup.sets, setup.settings.clone())?)
}

fn frozen_replay(
    &mut Replaying { replays, buffer, prioritised, freeze }: &mut Replaying,
    _: &mut Setup,
) -> Result<FeatureRule> {
    refuse_if(prioritised, "q-replay replays uniformly; leave out --prioritised")?;
    let period = freeze.map_or(0, NonZeroU64::get);
    Ok(FeatureRule::for_each_state(
        FrozenReplay::new(buffer.get(), replays, period),
        FrozenReplay::new(buffer.get(), replays, period),
    ))
}

fn greedy_gq(options: &mut Gq, setup: &mut Setup) -> Result<FeatureRule> {
    let policy = target_or_greedy(&options.target, setup)?;
    Ok(match options.helper_rate {
        Some(rate) => FeatureRule::new(GreedyGq::new(policy, rate)),
        None => FeatureRule::new(GuardedGreedyGq::new(policy)),
    })
}

fn ucb(options: &mut Ucb, setup: &mut Setup) -> Result<UcbQ> {
    let bonus = match options.bonus {
        Some(bonus) => bonus,
        // About as much as a value can be.
        None => (setup.largest_reward()? * setup.settings.discount.horizon()).min(f64::MAX),
    };
    options.bonus = Some(bonus);
    if !setup.settings.behaviour.depends_on_q() {
        setup.notes.push("never acts on its bonus under a fixed behaviour".into());
    }
    Ok(UcbQ::new(bonus, &setup.sets, setup.settings.clone())?)
}

/// The policy whose state values are learned, unless that is the behaviour.
fn predicted(name: &Option<String>, setup: &mut Setup) -> Result<Option<Policy>> {
    let example = setup.problem.and_then(|problem| problem.example.as_ref());
    Ok(setup.policy(name)?.or(example.map(|example| Policy::Fixed(example.target.clone()))))
}

fn toward(learner: Prediction, name: &Option<String>, setup: &mut Setup) -> Result<Prediction> {
    match predicted(name, setup)? {
        None => Ok(learner),
        Some(Policy::Fixed(table)) => Ok(learner.toward(&table)?),
        Some(policy) if policy == Policy::UNIFORM => Ok(learner.toward(&PolicyTable::uniform(&setup.sets))?),
        Some(_) => {
            Err(Error::Usage("state values have no greedy policy; give --target uniform or a table".into()))
        }
    }
}

fn tabular_td(options: &mut LambdaToward, setup: &mut Setup) -> Result<Prediction> {
    let traces = followed(options.traces()?, 1.0, setup);
    toward(Prediction::td(traces, &setup.sets, setup.settings.clone())?, &options.target, setup)
}

fn linear_td(options: &mut LambdaToward, setup: &mut Setup) -> Result<FeatureRule> {
    let has_traces = options.traces()?.lambda.get() > 0.0 || options.traces != TraceKind::Dutch;
    refuse_if(has_traces, "td has no traces; leave out --lambda and --traces")?;
    Ok(FeatureRule::new(Td { policy: predicted(&options.target, setup)? }))
}

fn mc_prediction(options: &mut OffPolicyMc, setup: &mut Setup) -> Result<Prediction> {
    average_returns(setup);
    if options.target.is_some() {
        note_long_returns(setup);
    }
    let sampling =
        if predicted(&options.target, setup)?.is_some() { options.sampling } else { Sampling::Ordinary };
    toward(
        Prediction::monte_carlo(options.visits, sampling, &setup.sets, setup.settings.clone())?,
        &options.target,
        setup,
    )
}
