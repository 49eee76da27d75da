//! Published models, which the repository does not hold. docs/testing.md says where they come from.

use crate::{Desk, assert_near};

/// A desk on which `data` is the folder that `QSTAR_DATA` names.
fn desk() -> Desk {
    let desk = Desk::new();
    let data = std::env::var("QSTAR_DATA").expect("QSTAR_DATA names the folder of outside data");
    #[cfg(unix)]
    std::os::unix::fs::symlink(data, desk.0.path().join("data")).unwrap();
    #[cfg(windows)]
    std::os::windows::fs::symlink_dir(data, desk.0.path().join("data")).unwrap();
    desk
}

const SEPSIS: &str = "data/icu-sepsis/model.csv.gz --gamma 1 --start data/icu-sepsis/start.csv";

#[test]
#[ignore = "needs QSTAR_DATA"]
fn known_values() {
    let desk = desk();
    for (problem, value, tolerance) in [
        ("data/gymnasium/FrozenLake-v1.csv --start 0 --gamma 0.99", 0.542025932, 2e-9),
        ("data/gymnasium/FrozenLake-v1.csv --start 0 --gamma 1", 0.823529412, 2e-9),
        ("data/gymnasium/FrozenLake-v1.csv --start 0 --gamma 1 --horizon 100", 0.744190288, 2e-9),
        ("data/gymnasium/FrozenLake8x8-v1.csv --start 0 --gamma 0.99", 0.414640362, 2e-9),
        ("data/gymnasium/FrozenLake8x8-v1.csv --start 0 --gamma 1", 1.0, 2e-9),
        ("data/gymnasium/FrozenLake8x8-v1.csv --start 0 --gamma 1 --horizon 200", 0.913220150, 2e-9),
        ("data/gymnasium/CliffWalking-v1.csv --start 36 --gamma 0.99", -12.2478977, 1e-7),
        ("data/gymnasium/CliffWalking-v1.csv --start 36 --gamma 1", -13.0, 2e-9),
        (
            "data/gymnasium/Taxi-v4.csv --start data/gymnasium/Taxi-v4-start.csv --gamma 0.99",
            6.327464315,
            2e-9,
        ),
        ("data/gymnasium/Taxi-v4.csv --start data/gymnasium/Taxi-v4-start.csv --gamma 1", 7.93, 2e-9),
        ("data/petrik/riverswim.csv --start 9 --gamma 0.9", 58.358876, 1e-6),
        ("data/petrik/machine.csv --start 1 --gamma 0.9", -2.385044, 1e-6),
        ("data/petrik/inventory1.csv --start 10 --gamma 0.9", 245.017668, 1e-6),
        ("data/petrik/ruin.csv --start 5 --gamma 0.9", 5.491624, 1e-6),
        (SEPSIS, 0.8751416996, 1e-10),
        ("data/icu-sepsis/dynamics.npz --gamma 1", 0.8751416996, 1e-10),
    ] {
        assert_near(&desk.json(&format!("solve {problem}"))["start_value"], value, tolerance);
    }
}

#[test]
#[ignore = "needs QSTAR_DATA"]
fn sepsis_policies() {
    let uniform: String = (0..716 * 25).map(|pair| format!("{},{},0.04\n", pair / 25, pair % 25)).collect();
    let desk = desk().with("uniform.csv", &format!("state,action,probability\n{uniform}"));
    assert_near(
        &desk.json(&format!("check {SEPSIS} data/icu-sepsis/clinicians.csv"))["policy_value"],
        0.7818448903,
        1e-9,
    );
    assert_near(&desk.json(&format!("check {SEPSIS} uniform.csv"))["policy_value"], 0.7800709046, 1e-9);
}

#[test]
#[ignore = "needs QSTAR_DATA"]
fn built_in_problems_equal_gymnasiums_tables() {
    let desk = desk();
    for (name, file) in
        [("frozen-lake", "FrozenLake-v1"), ("frozen-lake:size=8", "FrozenLake8x8-v1"), ("taxi", "Taxi-v4")]
    {
        let rows = |problem: &str| {
            let round =
                |cell: &str| cell.parse::<f64>().map_or(cell.into(), |number| format!("{number:.14}"));
            desk.text(&format!("export {problem}")).split([',', '\n']).map(round).collect::<Vec<_>>()
        };
        assert!(rows(name) == rows(&format!("data/gymnasium/{file}.csv")), "{name}");
    }
}

#[test]
#[ignore = "needs QSTAR_DATA"]
fn default_q_learning_comes_within_five_percent() {
    let desk = desk();
    let gymnasium = ["CliffWalking-v1", "FrozenLake-v1", "FrozenLake8x8-v1", "Taxi-v4"]
        .map(|name| format!("gymnasium/{name}"));
    for name in gymnasium
        .into_iter()
        .chain(["inventory1", "machine", "riverswim", "ruin"].map(|name| format!("petrik/{name}")))
    {
        desk.json(&format!("solve data/{name}.csv --gamma 0.95 --out q.csv"));
        let table = desk.read("q.csv");
        let largest = table
            .lines()
            .filter_map(|line| line.rsplit(',').next()?.parse::<f64>().ok())
            .fold(0.0, |most, q| q.abs().max(most));
        let learned = desk.json(&format!("learn data/{name}.csv --gamma 0.95 --steps 2e7 --seeds 8"));
        assert_near(&learned["results"][0]["q_error"]["high"], 0.0, 0.05 * largest);
    }
}

#[test]
#[ignore = "needs QSTAR_DATA"]
fn tic_tac_toe_has_the_values_of_its_empirical_model() {
    let desk = desk();
    let fitted = desk.json("fit data/tictactoe/games.csv.gz --gamma 1 --algo model --out q.csv");
    assert_eq!((&fitted["rows"], &fitted["episodes"]), (&406_541.into(), &100_000.into()));
    let q = desk.read("q.csv");
    for (action, expected) in [("c1", 0.97306786), ("c5", 0.92669274)] {
        let row = q.lines().find(|row| row.starts_with(&format!(".........,{action},"))).unwrap();
        assert_near(&row.split(',').nth(2).unwrap().parse().unwrap(), expected, 1e-8);
    }
}

#[test]
#[ignore = "needs QSTAR_DATA"]
fn sepsis_logs_give_better_policies_and_true_intervals() {
    let desk = desk();
    let fit = |algo: &str| {
        let fitted = desk.json(&format!("fit log.csv --gamma 1 --algo {algo} --policy-out policy.csv"));
        let truth = desk.json(&format!("check {SEPSIS} policy.csv --missing uniform"))["policy_value"]
            .as_f64()
            .unwrap();
        let [low, high] = ["low", "high"].map(|end| fitted["estimate"][end].as_f64().unwrap());
        assert!((low..=high).contains(&truth), "{truth} against {fitted}");
        (truth, high - low, fitted["claimed_value"].clone())
    };
    for (episodes, least) in [(2_000, 0.785), (20_000, 0.82), (200_000, 0.86)] {
        desk.text(&format!(
            "collect {SEPSIS} --policy data/icu-sepsis/clinicians.csv --episodes {episodes} --out log.csv"
        ));
        let (truth, width, _) = fit("cautious");
        assert!(truth >= least && (episodes < 200_000 || width <= 0.06), "{episodes}: {truth}, {width}");
        if episodes == 20_000 {
            let (truth, _, claimed) = fit("model");
            assert_near(&truth.into(), 0.782, 0.005);
            // The claim varies from log to log. This is plain value iteration's, in SciPy, on this one.
            assert_near(&claimed, 0.990_622_437_945, 1e-9);
        }
    }
}

#[test]
#[ignore = "needs QSTAR_DATA"]
fn auto_beats_the_best_constant_step_size_on_sepsis() {
    let learned = desk().json(&format!("learn {SEPSIS} --alpha 0.03 --seeds 4 --measures weighted_q_error"));
    let [tuned, auto] =
        [0, 1].map(|place| learned["results"][place]["weighted_q_error"]["mean"].as_f64().unwrap());
    assert!(auto < tuned && auto < 0.02, "{auto} against {tuned}");
}
