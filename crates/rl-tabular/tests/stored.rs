//! A learner that is stored in the middle of an episode goes on to the same bits.

use rl_core::{Discount, Learner, Model, Plan, Policy, Run};
use rl_tabular::{
    DynaQ, MaxminQ, MonteCarlo, NStepSarsa, NaiveNStepQ, OffPolicyTraces, QReplay, Replay, SarsaLambda,
    Settings, SpeedyQ, Tabular, TraceKind, Traces, UcbQ, VarianceReducedQ, Visits,
};
use serde::{Serialize, de::DeserializeOwned};

fn assert_resumes<L: Learner + Serialize + DeserializeOwned>(learner: rl_core::Result<L>) {
    assert_resumes_on(&rl_envs::taxi().unwrap(), learner.unwrap());
}

fn assert_resumes_on<L: Learner + Serialize + DeserializeOwned>(model: &Model, mut learner: L) {
    let mut run = Run::new(Plan::steps(3_000).with_time_limit(100), 0);
    let mut world = model.simulator().unwrap();
    (0..1_234).for_each(|_| _ = run.step(&mut learner, &mut world));
    assert!(run.state().is_some());

    let stored = serde_json::to_string(&(&learner, &run)).unwrap();
    let (mut loaded, mut resumed): (L, Run) = serde_json::from_str(&stored).unwrap();
    let mut new_world = model.simulator().unwrap().resuming(&resumed).unwrap();
    while !run.is_finished() {
        assert_eq!(resumed.step(&mut loaded, &mut new_world), run.step(&mut learner, &mut world));
    }
    assert_eq!(loaded.q(), learner.q());
}

#[test]
fn windows_episodes_traces_and_buffers_are_stored() {
    let model = rl_envs::taxi().unwrap();
    let traces = Traces::new(0.9, TraceKind::Dutch).unwrap();
    let sets = model.action_sets();
    let settings = || Settings::new(Discount::new(0.9).unwrap());
    assert_resumes(MonteCarlo::new(Visits::First, sets, settings()));
    assert_resumes(NStepSarsa::new(4, sets, settings()));
    assert_resumes(NaiveNStepQ::new(3, sets, settings()));
    assert_resumes(SarsaLambda::new(traces, sets, settings()));
    assert_resumes(OffPolicyTraces::retrace(Policy::Greedy, traces, sets, settings()));
    assert_resumes(Tabular::with_rule(MaxminQ { tables: 3 }, sets, settings()));
    assert_resumes(SpeedyQ::new(sets, settings()));
    assert_resumes(UcbQ::new(5.0, sets, settings()));
    assert_resumes(DynaQ::new(3, sets, settings()));
    for is_prioritised in [false, true] {
        assert_resumes(QReplay::new(Replay { capacity: 500, replays: 2, is_prioritised }, sets, settings()));
    }
}

#[test]
fn frozen_values_and_the_offset_are_stored() {
    let model = rl_envs::river_swim(4).unwrap();
    let settings = Settings::new(Discount::new(0.99).unwrap());
    assert_resumes_on(&model, VarianceReducedQ::new(model.action_sets(), settings).unwrap());
}
