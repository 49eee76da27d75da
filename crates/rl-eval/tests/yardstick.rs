//! The plug-in, its error, and the learner that is to match it.

use rl_core::{
    Discount, EmpiricalModel, Learner, Model, ModelBuilder, Outcome, Plan, Policy, PolicyTable, QTable, Run,
    Stream, Target, train,
};
use rl_envs::{Garnet, Lake};
use rl_eval::{Grader, Measure, PlugIn, Sweep, holm, p_value, solve};
use rl_tabular::{Settings, VarianceReducedQ};

fn gamma(value: f64) -> Discount {
    Discount::new(value).unwrap()
}

fn plug_in(model: &Model, discount: Discount) -> PlugIn {
    PlugIn::new(QTable::filled(model.action_sets(), 0.0), discount, Policy::epsilon_greedy(0.5)).unwrap()
}

#[test]
fn the_plug_in_is_the_solution_of_the_empirical_model() {
    let model = Garnet { states: 6, actions: 3, branching: 3, seed: 5 }.model().unwrap();
    let mut learner = plug_in(&model, gamma(0.95));
    let mut simulator = model.simulator().unwrap();
    let mut run = Run::new(Plan::steps(2_000).with_restarts_every(3), 1);
    let counted = EmpiricalModel::new((0..2_000).map(|_| run.step(&mut learner, &mut simulator))).unwrap();
    assert!(learner.q().distance(&solve(counted.model(), gamma(0.95)).unwrap().q) < 1e-8);
}

#[test]
fn counts_that_show_an_endless_loop_still_give_finite_values() {
    for reward in [-1.0, 1.0] {
        let mut rare_ending = ModelBuilder::new();
        rare_ending.add(0, 0, Outcome::to(0).with_probability(1.0 - 1e-9).with_reward(reward));
        rare_ending.add(0, 0, Outcome::to(0).with_probability(1e-9).ending());
        let model = rare_ending.build().unwrap();
        let mut learner = plug_in(&model, Discount::ONE);
        train(&mut learner, &mut model.simulator().unwrap(), Plan::steps(50), 0).unwrap();
        assert!((learner.q().values()[0] - 50.0 * reward).abs() < 1e-6);
    }
}

#[test]
fn the_plug_in_error_of_a_coin_is_that_of_its_mean() {
    let mut coin = ModelBuilder::new();
    for reward in [0.0, 1.0] {
        coin.add(0, 0, Outcome::to(0).with_probability(0.5).with_reward(reward).ending());
    }
    let best = solve(&coin.build().unwrap(), Discount::ONE).unwrap();
    let grader = Grader::new(&best);
    let rng = &mut Stream::new(0);
    let errors = (0..500).map(|_| grader.plug_in_error(&[10_000], rng).unwrap().unwrap());
    // The mean of 4,000 half-normal draws has a standard error of 1.2%.
    let exact = 0.5 * (2.0 / std::f64::consts::PI / 10_000.0).sqrt();
    assert!((errors.sum::<f64>() / 500.0 / exact - 1.0).abs() < 0.04);
    assert_eq!(grader.plug_in_error(&[0], rng).unwrap(), None);
}

#[test]
fn variance_reduction_matches_the_plug_in_and_the_measure_predicts_both() {
    let garnet = Garnet { states: 30, actions: 3, branching: 4, seed: 21 }.model().unwrap();
    let lake = rl_envs::frozen_lake(Lake::FourByFour, true).unwrap();
    let river = rl_envs::river_swim(8).unwrap();
    let walk = rl_envs::random_walk(9).unwrap();
    for (model, discount) in
        [(&garnet, 0.0), (&garnet, 0.9), (&garnet, 0.9999), (&lake, 0.99), (&river, 0.999), (&walk, 1.0)]
    {
        let discount = gamma(discount);
        let best = solve(model, discount).unwrap();
        let sweep = Sweep::new(&best, Plan::steps(200_000).with_restarts(discount)).seeds(0..64);
        let sweep = sweep.measures(&[Measure::WeightedQError, Measure::PlugInError]).plug_in_every_run(true);
        let learner = VarianceReducedQ::new(model.action_sets(), Settings::new(discount)).unwrap();
        let reduced = sweep.run(&learner).unwrap().end().measures;
        let counted = sweep.run(&plug_in(model, discount)).unwrap().end().measures;
        let [error, yardstick, predicted] =
            [reduced.weighted_q_error, counted.weighted_q_error, counted.plug_in_error]
                .map(|interval| interval.unwrap().mean);
        // Each mean has a standard error of up to 10%. At γ = 0 a Garnet has no noise at all.
        assert!(error < 1.6 * yardstick + 1e-9, "{error} against {yardstick} at {discount:?}");
        assert!((predicted - yardstick).abs() < 0.4 * yardstick + 1e-9, "{predicted} against {yardstick}");
    }
}

#[test]
fn variance_reduction_never_passes_the_only_prize_on_loops_that_pay_nothing() {
    let lake = rl_envs::frozen_lake(Lake::EightByEight, true).unwrap();
    for seed in 0..8 {
        let mut learner = VarianceReducedQ::new(lake.action_sets(), Settings::new(Discount::ONE)).unwrap();
        train(
            &mut learner,
            &mut lake.simulator().unwrap(),
            Plan::steps(300_000).with_restarts_every(100),
            seed,
        )
        .unwrap();
        assert!(learner.q().values().iter().all(|&value| value <= 1.0 + 1e-9));
        assert!(learner.q().state_value(0) > 0.9);
    }
}

#[test]
fn a_horizon_is_the_length_of_an_episode_under_the_targets_policy() {
    let horizon = |model: &Model, discount, target: &Target| {
        Grader::new(&solve(model, discount).unwrap()).horizon(target)
    };
    let optimal = Target::optimal();
    assert!((horizon(&rl_envs::chain_walk(4).unwrap(), gamma(0.99), &optimal) - 100.0).abs() < 1e-9);
    // From state k of five, a walk takes k (6 − k) steps.
    assert!((horizon(&rl_envs::random_walk(5).unwrap(), Discount::ONE, &optimal) - 7.0).abs() < 1e-9);
    // Sutton and Barto's Figure 4.1 gives the steps from each of the 14 cells.
    let grid = rl_envs::corner_grid().model().unwrap();
    let wandering = Target::StateValues(PolicyTable::uniform(grid.action_sets()));
    assert!((horizon(&grid, Discount::ONE, &wandering) - 256.0 / 14.0).abs() < 1e-9);
    assert!((horizon(&grid, Discount::ONE, &optimal) - 2.0).abs() < 1e-9);
}

#[test]
fn root_mean_squares_by_hand() {
    let mut builder = ModelBuilder::new();
    for (state, action) in [(0, 0), (1, 0), (1, 1), (1, 2)] {
        builder.add(state, action, Outcome::to(state).with_reward(1.0).ending());
    }
    let best = solve(&builder.build().unwrap(), Discount::ONE).unwrap();
    let q = QTable::from_values(best.model.action_sets(), vec![5.0, 1.0, 1.0, 1.0]).unwrap();
    let distance = Grader::new(&best).errors(&q).unwrap();
    assert!((distance.rms - 2.0).abs() < 1e-12 && (distance.rms_over_states - 8_f64.sqrt()).abs() < 1e-12);
}

#[test]
fn p_values_and_their_adjustment_by_hand() {
    // t = 2 with one degree of freedom, where Student's distribution is Cauchy's.
    assert!((p_value([1.0, 3.0]).unwrap() - 2.0 * 0.5_f64.atan() / std::f64::consts::PI).abs() < 1e-12);
    assert_eq!([p_value([1.0]), p_value([0.0, 0.0]), p_value([2.0, 2.0])], [None, Some(1.0), Some(0.0)]);
    let mut p_values = [0.25, 0.0625, 0.75, 0.078125];
    holm(&mut p_values.each_mut());
    assert_eq!(p_values, [0.5, 0.25, 0.75, 0.25]);
}

/// The worst of some runs' typical errors, as a share of the largest value.
fn worst_error(builder: ModelBuilder, discount: f64) -> f64 {
    let discount = gamma(discount);
    let best = solve(&builder.build().unwrap(), discount).unwrap();
    let learner = VarianceReducedQ::new(best.model.action_sets(), Settings::new(discount)).unwrap();
    let sweep = Sweep::new(&best, Plan::steps(500_000).with_restarts(discount)).seeds(0..32);
    let result = sweep.measures(&[Measure::WeightedQError]).run(&learner).unwrap();
    assert_eq!(result.end().diverged, 0);
    result.runs.defined(Measure::WeightedQError).fold(0.0, f64::max) / Grader::new(&best).largest_value()
}

/// Adds a Garnet of ten states from `first`, whose rewards are raised by `bonus`.
fn add_garnet(builder: &mut ModelBuilder, first: usize, bonus: f64) {
    let garnet = Garnet { states: 10, actions: 3, branching: 3, seed: first as u64 }.model().unwrap();
    for pair in 0..30 {
        for outcome in garnet.outcomes(pair) {
            let outcome =
                Outcome { next_state: first + outcome.next_state, reward: outcome.reward + bonus, ..outcome };
            builder.add(first + pair / 3, pair % 3, outcome);
        }
    }
}

#[test]
fn a_way_to_quit_that_is_never_best_does_not_stop_centring() {
    let mut builder = ModelBuilder::new();
    add_garnet(&mut builder, 0, 0.0);
    (0..10).for_each(|state| _ = builder.add(state, 3, Outcome::to(state).ending()));
    assert!(worst_error(builder, 0.9999) < 0.005);
}

#[test]
fn closed_classes_each_reach_their_own_level() {
    let mut builder = ModelBuilder::new();
    for (first, bonus) in [(0, 0.0), (10, 5.0), (20, -5.0)] {
        add_garnet(&mut builder, first, bonus);
    }
    assert!(worst_error(builder, 0.999) < 0.02);
}

#[test]
fn rare_endings_do_not_make_the_offset_overshoot() {
    for discount in [0.99999, 1.0] {
        let mut builder = ModelBuilder::new();
        for state in 0..2 {
            builder.add(state, 0, Outcome::to(1 - state).with_probability(0.999).with_reward(1.0));
            builder.add(state, 0, Outcome::to(state).with_probability(0.001).ending());
            builder.add(state, 1, Outcome::to(0).with_reward(-3.0));
        }
        // About 190 endings of each pair leave a standard error of 5%.
        assert!(worst_error(builder, discount) < 0.25);
    }
}
