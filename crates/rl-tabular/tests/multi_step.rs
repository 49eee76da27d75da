//! Multi-step rules on short trajectories worked by hand, and their reductions to one-step rules.

use rl_core::{
    ActionSets, Agent, Discount, Ending, Error, Learner, Model, ModelBuilder, Outcome, Plan, Policy,
    PolicyTable, Schedule, Stream, Transition, train,
};
use rl_tabular::*;

const OVER: Option<Ending> = Some(Ending::Terminated);
const KINDS: [TraceKind; 3] = [TraceKind::Accumulating, TraceKind::Replacing, TraceKind::Dutch];

fn settings(gamma: f64, alpha: impl Into<Schedule>) -> Settings {
    Settings::new(Discount::new(gamma).unwrap()).step_size(alpha)
}

fn traces(lambda: f64, kind: TraceKind) -> Traces {
    Traces::new(lambda, kind).unwrap()
}

fn sets(states: usize, actions: usize) -> ActionSets {
    ActionSets::full(states, actions).unwrap()
}

/// In every state, action 0 has this probability and action 1 the rest.
fn leaning(states: usize, first: f64) -> PolicyTable {
    PolicyTable::new(&sets(states, 2), [first, 1.0 - first].repeat(states)).unwrap()
}

/// The table after some (state, action, reward, next state, ending).
fn after(
    learner: rl_core::Result<impl Learner>,
    steps: &[(usize, usize, f64, usize, Option<Ending>)],
) -> Vec<f64> {
    let mut learner = learner.unwrap();
    let rng = &mut Stream::new(0);
    for &(state, action, reward, next_state, ending) in steps {
        learner.observe(&Transition { state, action, reward, next_state, ending }, rng);
    }
    learner.q().values().to_vec()
}

#[track_caller]
fn assert_near(found: &[f64], expected: &[f64]) {
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9),
        "{found:?} against {expected:?}"
    );
}

/// Three states in a row, paying 1, 2 and 4.
const CORRIDOR: [(usize, usize, f64, usize, Option<Ending>); 3] =
    [(0, 0, 1.0, 1, None), (1, 0, 2.0, 2, None), (2, 0, 4.0, 0, OVER)];

#[test]
fn n_step_returns_have_n_rewards() {
    let start = || settings(0.5, 1.0).initial_value(40.0);
    for (n, expected) in
        [(1, [21.0, 22.0, 4.0]), (2, [12.0, 4.0, 4.0]), (3, [3.0, 4.0, 4.0]), (9, [3.0, 4.0, 4.0])]
    {
        assert_near(&after(NStepSarsa::new(n, &sets(3, 1), start()), &CORRIDOR), &expected);
        assert_near(&after(NaiveNStepQ::new(n, &sets(3, 1), start()), &CORRIDOR), &expected);
    }
    let cut = [CORRIDOR[0], (1, 0, 2.0, 2, Some(Ending::Truncated))];
    assert_near(&after(NStepSarsa::new(3, &sets(3, 1), start()), &cut), &[12.0, 22.0, 40.0]);
    assert_near(&after(MonteCarlo::new(Visits::First, &sets(3, 1), start()), &cut), &[12.0, 22.0, 40.0]);
}

#[test]
fn the_uncorrected_return_keeps_a_bad_reward_and_ends_on_a_maximum() {
    let steps = [(2, 1, 8.0, 0, OVER), (0, 0, 1.0, 1, None), (1, 1, -6.0, 2, None)];
    assert_eq!(after(NaiveNStepQ::new(2, &sets(3, 2), settings(0.5, 1.0)), &steps)[0], 1.0 - 3.0 + 2.0);
}

#[test]
fn importance_ratios_cover_the_actions_after_the_first() {
    // The behaviour always takes action 0, so each ratio is π(0) = 1, until the behaviour leans less.
    let run = |behaviour: f64, seed| {
        let settings = settings(1.0, 0.1).behaviour(Policy::Fixed(leaning(3, behaviour)));
        let target = Policy::Fixed(leaning(3, 0.75));
        let rng = &mut Stream::new(seed);
        let mut n_step = NStepSarsa::toward(target.clone(), 3, &sets(3, 2), settings.clone()).unwrap();
        let mut ordinary =
            MonteCarlo::toward(target, Sampling::Ordinary, Visits::Every, &sets(3, 2), settings).unwrap();
        let mut ratio = 1.0;
        for (state, _, reward, next_state, ending) in CORRIDOR {
            let action = if state == 0 { 1 } else { rl_core::Agent::act(&mut n_step, &state, rng) };
            ratio *= if state == 0 { 1.0 } else { [0.75 / behaviour, 0.25 / (1.0 - behaviour)][action] };
            let step = Transition { state, action, reward, next_state, ending };
            rl_core::Agent::observe(&mut ordinary, &step, &mut rng.clone());
            rl_core::Agent::observe(&mut n_step, &step, rng);
        }
        assert_near(&[n_step.q().values()[1], ordinary.q().values()[1]], &[0.1 * ratio * 7.0; 2]);
    };
    (0..8).for_each(|seed| run(0.5, seed));
}

#[test]
fn first_and_every_visit() {
    let thrice = [(0, 0, 1.0, 0, None), (0, 0, 1.0, 0, None), (0, 0, 1.0, 0, OVER)];
    let averaging = || settings(1.0, Schedule::polynomial(1.0));
    for (visits, expected) in [(Visits::First, 3.0), (Visits::Every, 2.0)] {
        assert_near(&after(MonteCarlo::new(visits, &sets(1, 1), averaging()), &thrice), &[expected]);
        assert_near(
            &after(Prediction::monte_carlo(visits, Sampling::Ordinary, &sets(1, 1), averaging()), &thrice),
            &[expected],
        );
    }
}

#[test]
fn ordinary_and_weighted_importance_sampling() {
    // The weights are 1.5, 0.5 and 1.5.
    let episodes = [(0, 0, 2.0, 0, OVER), (0, 1, 8.0, 0, OVER), (0, 0, 4.0, 0, OVER)];
    for (sampling, expected) in [(Sampling::Ordinary, 13.0 / 3.0), (Sampling::Weighted, 13.0 / 3.5)] {
        let learner = Prediction::monte_carlo(
            Visits::First,
            sampling,
            &sets(1, 2),
            settings(1.0, Schedule::polynomial(1.0)),
        )
        .unwrap();
        assert_near(&after(learner.toward(&leaning(1, 0.75)), &episodes), &[expected; 2]);
    }
}

#[test]
fn off_policy_td_weights_the_error_by_one_ratio() {
    let td = Prediction::td(traces(0.0, TraceKind::Accumulating), &sets(2, 2), settings(0.5, 0.5))
        .unwrap()
        .toward(&leaning(2, 0.75));
    assert_near(&after(td, &[(1, 0, 8.0, 0, OVER), (0, 1, 1.0, 1, None)]), &[1.0, 1.0, 6.0, 6.0]);
}

#[test]
fn a_behaviour_must_cover_its_target() {
    let narrow = || settings(1.0, 0.1).behaviour(Policy::Fixed(leaning(1, 1.0)));
    let td = Prediction::td(traces(0.0, TraceKind::Replacing), &sets(1, 2), narrow()).unwrap();
    assert_eq!(td.toward(&leaning(1, 0.5)).unwrap_err(), Error::NotCovered { state: 0, action: 1 });
    assert!(
        MonteCarlo::toward(Policy::Greedy, Sampling::Weighted, Visits::First, &sets(1, 2), narrow()).is_err()
    );
    assert!(NStepSarsa::toward(Policy::UNIFORM, 2, &sets(1, 2), narrow().behaviour(Policy::Greedy)).is_err());
    assert!(NStepSarsa::toward(Policy::Fixed(leaning(1, 1.0)), 2, &sets(1, 2), narrow()).is_ok());
}

#[test]
fn each_kind_of_trace_on_a_revisit() {
    // With γλ = ½, the second visit leaves a trace of 1½, 1 or 1¼. The only error is the last reward.
    let twice = [(0, 0, 0.0, 0, None), (0, 0, 8.0, 0, OVER)];
    for (kind, expected) in KINDS.into_iter().zip([6.0, 4.0, 5.0]) {
        assert_near(
            &after(SarsaLambda::new(traces(0.5, kind), &sets(1, 1), settings(1.0, 0.5)), &twice),
            &[expected],
        );
        assert_near(
            &after(Prediction::td(traces(0.5, kind), &sets(1, 1), settings(1.0, 0.5)), &twice),
            &[expected],
        );
    }
}

#[test]
fn dutch_traces_equal_the_online_lambda_return() {
    // The λ-returns are 2 + ½·0 + ½·8 and 8, so Q goes to 3 and then to 5½.
    let twice = [(0, 0, 2.0, 0, None), (0, 0, 8.0, 0, OVER)];
    assert_near(
        &after(SarsaLambda::new(traces(0.5, TraceKind::Dutch), &sets(1, 1), settings(1.0, 0.5)), &twice),
        &[5.5],
    );
}

#[test]
fn each_off_policy_trace_is_cut_in_its_own_way() {
    // State 1 prefers action 0. What state 0 gets of the last reward shows how much trace was kept.
    let steps = |action| [(1, 0, 1e-12, 0, OVER), (0, 0, 0.0, 1, None), (1, action, 8.0, 0, OVER)];
    let half = traces(0.5, TraceKind::Replacing);
    let sets = sets(2, 2);
    let target = || Policy::Fixed(leaning(2, 0.75));
    let uniform = || settings(1.0, 1.0).behaviour(Policy::UNIFORM);
    for (action, expected) in [(0, [4.0, 3.0, 4.0]), (1, [0.0, 1.0, 2.0])] {
        let learners = [
            OffPolicyTraces::watkins(half, &sets, uniform()),
            OffPolicyTraces::tree_backup(target(), half, &sets, uniform()),
            OffPolicyTraces::retrace(target(), half, &sets, uniform()),
        ];
        assert_near(&learners.map(|learner| after(learner, &steps(action))[0]), &expected);
    }
}

#[test]
fn lazy_traces_equal_eager_ones_over_a_long_episode() {
    let rng = &mut Stream::new(1);
    let mut values = [0.0; 7];
    let mut eligibility = [0.0; 7];
    let mut steps = Vec::new();
    let mut state = 0;
    for _ in 0..2000 {
        let next = rng.below(7);
        let reward = rng.unit();
        let error = reward + 0.9 * values[next] - values[state];
        eligibility[state] += 1.0;
        for (value, trace) in values.iter_mut().zip(&mut eligibility) {
            *value += 0.1 * error * *trace;
            *trace *= 0.9 * 0.8;
        }
        steps.push((std::mem::replace(&mut state, next), 0, reward, next, None));
    }
    assert_near(
        &after(
            SarsaLambda::new(traces(0.8, TraceKind::Accumulating), &sets(7, 1), settings(0.9, 0.1)),
            &steps,
        ),
        &values,
    );
}

fn trained(learner: rl_core::Result<impl Learner>, model: &Model, plan: Plan) -> Vec<f64> {
    let mut learner = learner.unwrap();
    train(&mut learner, &mut model.simulator().unwrap(), plan, 3).unwrap();
    learner.q().values().to_vec()
}

#[test]
fn the_reductions_to_one_step() {
    let model = rl_envs::taxi().unwrap();
    let sets = model.action_sets();
    let plan = Plan::steps(5000).with_time_limit(40);
    let given = || Settings::new(Discount::new(0.9).unwrap());
    let sarsa = trained(Sarsa::new(sets, given()), &model, plan);
    let q_learning = trained(QLearning::new(sets, given()), &model, plan);
    let none = traces(0.0, TraceKind::Accumulating);
    assert_eq!(trained(NStepSarsa::new(1, sets, given()), &model, plan), sarsa);
    assert_eq!(trained(SarsaLambda::new(none, sets, given()), &model, plan), sarsa);
    assert_eq!(trained(NaiveNStepQ::new(1, sets, given()), &model, plan), q_learning);
    assert_eq!(trained(OffPolicyTraces::watkins(none, sets, given()), &model, plan), q_learning);
    assert_eq!(
        trained(QReplay::new(Replay { replays: 0, ..Replay::default() }, sets, given()), &model, plan),
        q_learning
    );
    assert_eq!(trained(DynaQ::new(0, sets, given()), &model, plan), q_learning);
    assert_eq!(trained(GeneralisedQ::new(Policy::Greedy, sets, given()), &model, plan), q_learning);
    let expected = trained(ExpectedSarsa::toward(Policy::UNIFORM, sets, given()), &model, plan);
    assert_eq!(
        trained(OffPolicyTraces::tree_backup(Policy::UNIFORM, none, sets, given()), &model, plan),
        expected
    );
    assert_eq!(
        trained(OffPolicyTraces::retrace(Policy::UNIFORM, none, sets, given()), &model, plan),
        expected
    );
}

/// What every learner makes of a model with one action.
fn every_learner(model: &Model, gamma: f64, plan: Plan) -> Vec<Vec<f64>> {
    let sets = model.action_sets();
    let given = || settings(gamma, 0.1);
    let long = traces(0.9, TraceKind::Accumulating);
    let mut tables = vec![
        trained(MonteCarlo::new(Visits::Every, sets, given()), model, plan),
        trained(
            MonteCarlo::toward(Policy::Greedy, Sampling::Weighted, Visits::First, sets, given()),
            model,
            plan,
        ),
        trained(NStepSarsa::new(4, sets, given()), model, plan),
        trained(NaiveNStepQ::new(4, sets, given()), model, plan),
        trained(OffPolicyTraces::watkins(long, sets, given()), model, plan),
        trained(OffPolicyTraces::tree_backup(Policy::Greedy, long, sets, given()), model, plan),
        trained(OffPolicyTraces::retrace(Policy::Greedy, long, sets, given()), model, plan),
        trained(QReplay::new(Replay::default(), sets, given()), model, plan),
        trained(
            QReplay::new(Replay { is_prioritised: true, capacity: 7, ..Replay::default() }, sets, given()),
            model,
            plan,
        ),
        trained(DynaQ::new(2, sets, given()), model, plan),
        trained(UcbQ::new(1.0, sets, given()), model, plan),
        trained(Prediction::td(long, sets, given()), model, plan),
        trained(Prediction::monte_carlo(Visits::First, Sampling::Ordinary, sets, given()), model, plan),
    ];
    tables.extend(KINDS.map(|kind| trained(SarsaLambda::new(traces(0.9, kind), sets, given()), model, plan)));
    tables
}

#[test]
fn a_time_limit_is_not_an_ending() {
    let mut builder = ModelBuilder::new();
    builder.add(0, 0, Outcome::to(0).with_reward(1.0));
    every_learner(&builder.build().unwrap(), 0.9, Plan::episodes(2000).with_time_limit(10))
        .iter()
        .for_each(|q| assert_near(q, &[10.0]));
}

#[test]
fn nothing_leaks_across_episodes() {
    let mut builder = ModelBuilder::new();
    (0..5).for_each(|state| {
        _ = builder.add(state, 0, Outcome::to(state + 1).with_reward(f64::from(state == 4)))
    });
    let corridor = builder.build().unwrap().starting_at(0).unwrap();
    for episodes in [1, 2, 10, 100] {
        assert!(
            every_learner(&corridor, 1.0, Plan::episodes(episodes))
                .concat()
                .iter()
                .all(|&q| q <= 1.0 + 1e-12)
        );
    }
    every_learner(&corridor, 1.0, Plan::episodes(2000)).iter().for_each(|q| assert_near(q, &[1.0; 5]));
}

#[test]
fn the_offline_lambda_return_by_hand() {
    let sets = ActionSets::full(2, 1).unwrap();
    let half = rl_core::Probability::new(0.5).unwrap();
    let mut learner = Prediction::lambda_return(half, &sets, settings(0.5, 0.5).initial_value(4.0)).unwrap();
    let rng = &mut Stream::new(0);
    learner.observe(&Transition { state: 0, action: 0, reward: 3.0, next_state: 1, ending: None }, rng);
    assert_eq!(learner.value(0), 4.0);
    learner.observe(
        &Transition { state: 1, action: 0, reward: 8.0, next_state: 1, ending: Some(Ending::Terminated) },
        rng,
    );
    // The returns are 3 + ½ (½ · 4 + ½ · 8) = 6, and 8.
    assert_eq!([learner.value(0), learner.value(1)], [5.0, 6.0]);
}
