//! Every vector width gives the bits of the plain loop.

use std::collections::{BTreeMap, BTreeSet};

use rl_core::lanes::InstructionSet;
use rl_core::{
    Block, Budget, Clock, Counted, Discount, Learner, Model, ModelBuilder, Outcome, Plan, Policy,
    PolicyTable, Schedule, Simulator, Snapshot, Stream,
};
use rl_lab::Registry;
use rl_tabular::Settings;
use serde_json::json;

use crate::{build, learner};

/// Small enough for self-loops and ties to be common, with every kind of row and of sampler.
fn random_model(rng: &mut Stream) -> Model {
    let states = 1 + rng.below(12);
    let actions = [1, 2, 3, 4, 4, 5, 6, 7, 8, 11, 70][rng.below(11)];
    let is_ragged = rng.below(3) == 0;
    let branching = [1, 1, 3, 9][rng.below(4)];
    let has_ties = rng.below(2) == 0;
    let mut builder = ModelBuilder::new();
    for (state, action) in (0..states).flat_map(|state| (0..actions).map(move |action| (state, action))) {
        if is_ragged && action != state % actions && rng.below(2) == 0 {
            continue;
        }
        let outcomes =
            if branching == 9 && (state, action) == (0, 0) { 3000 } else { 1 + rng.below(branching) };
        for _ in 0..outcomes {
            let reward = if has_ties { -1.0 } else { rng.unit() - 0.5 };
            let next_state = rng.below(states + 1);
            let probability = 1.0 / outcomes as f64;
            let terminated = rng.below(8) == 0;
            builder.add(state, action, Outcome { next_state, probability, reward, terminated });
        }
    }
    let model = builder.build().unwrap();
    if rng.below(2) == 0 { model.starting_at(0).unwrap() } else { model }
}

fn random_schedule(rng: &mut Stream) -> Schedule {
    let shapes = [
        0.3.into(),
        1.0.into(),
        Schedule::polynomial(0.75),
        Schedule::polynomial(0.6),
        Schedule::linear(1.0, 0.0, 50.0),
        Schedule::exponential(0.9, 0.1, 0.99),
    ];
    shapes[rng.below(6)].by([Clock::Step, Clock::Episode, Clock::Visit][rng.below(3)])
}

fn random_policy(model: &Model, rng: &mut Stream) -> Policy {
    let sets = model.action_sets();
    match rng.below(7) {
        0 => Policy::Greedy,
        1 => Policy::Softmax(random_schedule(rng)),
        2 => Policy::Fixed(PolicyTable::uniform(sets)),
        3 => Policy::Fixed(PolicyTable::from_pairs(
            sets,
            (0..sets.states()).step_by(2).filter_map(|state| sets.pairs_of(state).last()),
        )),
        _ => Policy::EpsilonGreedy(random_schedule(rng)),
    }
}

/// A run's seed, values, visits and tally at one checkpoint.
type Record = (u64, Vec<u64>, Vec<u64>, [f64; 3]);

/// It also gives the engine that ran.
fn recorded(
    run: impl FnOnce(&mut dyn rl_core::Observer) -> rl_core::Result<()>,
) -> (Vec<Record>, BTreeSet<&'static str>) {
    let mut records = Vec::new();
    let mut engines = BTreeSet::new();
    run(&mut |&Snapshot { seed, learned, tally, engine, .. }: &Snapshot| {
        let bits = learned.parameters().iter().map(|value| value.to_bits()).collect();
        records.push((
            seed,
            bits,
            learned.visits().to_vec(),
            [tally.steps, tally.episodes, tally.finished_return],
        ));
        engines.insert(engine);
    })
    .unwrap();
    records.sort_by_key(|&(seed, ..)| seed);
    (records, engines)
}

/// Returns the engines that were compared with the plain loop.
pub fn assert_same_bits(
    learner: &impl Learner,
    simulator: &Simulator,
    block: &Block,
    case: &str,
) -> BTreeSet<&'static str> {
    let (plain, _) = recorded(|observer| block.run_each(&Counted::new(learner.clone()), simulator, observer));
    assert_eq!(plain.len(), block.seeds.clone().count() * block.plan.checkpoints);
    let on_lanes = |instructions| {
        let (records, engines) = recorded(|observer| {
            learner.run_block(&block.clone().instructions(instructions), simulator, observer)
        });
        assert!(records == plain, "{case} on {engines:?}");
        engines
    };
    InstructionSet::ALL.into_iter().flat_map(on_lanes).collect()
}

/// The widths that this processor has.
pub fn available() -> BTreeSet<&'static str> {
    InstructionSet::ALL
        .into_iter()
        .filter(|&set| set <= InstructionSet::best())
        .map(InstructionSet::name)
        .collect()
}

/// Some settings, a plan and some seeds.
pub fn random_case(rng: &mut Stream) -> (Simulator, Settings, Block) {
    let model = random_model(rng);
    let settings = Settings::new(Discount::new(0.9).unwrap())
        .step_size(random_schedule(rng))
        .initial_value(rng.below(2) as f64)
        .behaviour(random_policy(&model, rng));
    let plan = match rng.below(3) {
        0 => Plan::episodes(20).with_time_limit(1 + rng.below(30) as u64),
        _ => Plan::steps(200).with_time_limit([0, 0, 1, 7][rng.below(4)]),
    };
    let plan = plan.with_restarts_every([0, 0, 1, 5][rng.below(4)]).with_checkpoints(1 + rng.below(4));
    let first = rng.below(1_000) as u64;
    (model.simulator().unwrap(), settings, Block::new(plan, first..first + [1, 5, 13, 45][rng.below(4)]))
}

#[test]
fn every_learner_on_random_models_settings_and_plans() {
    let registry = Registry::default();
    let mut engines = BTreeMap::<_, BTreeSet<_>>::new();
    for case in 0..400 {
        let rng = &mut Stream::new(case);
        let (simulator, settings, block) = random_case(rng);
        let sets = simulator.model().action_sets();
        let [visits, sampling, traces] =
            [&["first", "every"][..], &["ordinary", "weighted"], &["accumulating", "replacing", "dutch"]]
                .map(|words| words[rng.below(words.len())]);
        let lambda = [0.0, 0.5, 1.0][rng.below(3)];
        let buffer = [1, 7, 1000][rng.below(3)];
        let options = json!({
            "n": 1 + rng.below(5), "visits": visits, "sampling": sampling, "traces": traces, "lambda": lambda,
            "buffer": buffer, "replays": rng.below(7), "tables": 1 + rng.below(4),
        });
        let target = (rng.below(3) > 0).then(|| random_policy(simulator.model(), rng));
        for entry in registry.learners() {
            // Some learners refuse a behaviour that does not cover their target, and then take one that does.
            let covering = settings.clone().behaviour(Policy::epsilon_greedy(0.4));
            let attempts = [
                (target.clone(), settings.clone()),
                (target.clone(), covering),
                (None, settings.clone().behaviour(Policy::UNIFORM)),
            ];
            let mut built = attempts
                .into_iter()
                .filter_map(|(target, settings)| build(entry, options.clone(), target, sets, settings));
            if let Some(learner) = built.find_map(Result::ok) {
                let ran =
                    assert_same_bits(&learner, &simulator, &block, &format!("{} in case {case}", entry.name));
                engines.entry(entry.name.as_str()).or_default().extend(ran);
            }
        }
    }
    // Written past the test harness, which would hide it.
    let said = format!(
        "lanes compared with the plain loop: {:?}, of {:?}\n",
        available(),
        InstructionSet::ALL.map(InstructionSet::name)
    );
    std::io::Write::write_all(&mut std::io::stderr(), said.as_bytes()).unwrap();
    let lacking = registry.learners().iter().map(|entry| entry.name.as_str());
    let lacking = lacking.filter(|name| engines.get(name).is_none_or(|ran| !ran.is_superset(&available())));
    assert_eq!(
        Vec::from_iter(lacking),
        ["plug-in", "greedy-gq", "dyna-q", "td", "lambda-return", "mc-prediction"],
        "only these have no lanes"
    );
}

#[test]
fn a_run_longer_than_a_stretch() {
    let simulator = rl_envs::taxi().unwrap().simulator().unwrap();
    let stretch = Block::new(Plan::steps(1), 0..0).stretch;
    let block = Block::new(Plan::steps(2 * stretch + 3).with_time_limit(200), 0..5);
    let sarsa =
        learner("sarsa", json!({}), None, simulator.model().action_sets(), Settings::new(Discount::ONE));
    assert_same_bits(&sarsa, &simulator, &block, "sarsa");
}

#[test]
fn variance_reduction_through_many_epochs() {
    for case in 0..40 {
        let (simulator, settings, mut block) = random_case(&mut Stream::new(case));
        block.plan.budget = [Budget::Steps(8_000), Budget::Episodes(1_000)][case as usize % 2];
        block.plan = block.plan.with_time_limit(9);
        // Only a model whose greedy pairs seldom end is centred.
        let simulator = if case % 4 < 2 { simulator } else { rings(case % 8 < 4).simulator().unwrap() };
        let settings = Settings::new(Discount::new(0.999).unwrap()).initial_value(settings.initial_value);
        let learner = learner("vr-q", json!({}), None, simulator.model().action_sets(), settings);
        assert_same_bits(&learner, &simulator, &block, &format!("case {case}"));
    }
}

/// Two rings that pay differently and never meet. Each state may also have a way to quit, and a small risk of ending.
fn rings(ends: bool) -> Model {
    let mut builder = ModelBuilder::new();
    for state in 0..6 {
        let step = Outcome::to(state / 3 * 3 + (state + 1) % 3).with_reward(1.0 + (state / 3) as f64);
        let risk = if ends { 0.002 } else { 0.0 };
        builder.add(state, 0, step.with_probability(1.0 - risk)).add(
            state,
            0,
            step.with_probability(risk).ending(),
        );
        builder.add(state, 1, Outcome { terminated: ends, ..Outcome::to(state) });
    }
    builder.build().unwrap()
}
