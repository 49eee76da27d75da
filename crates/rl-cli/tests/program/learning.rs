//! Defaults that reach the answer, what holds a learner back, and curves.

use serde_json::{Value, json};

use crate::{Desk, MACHINE, assert_near};

fn mean(result: &Value, measure: &str) -> f64 {
    result[measure]["mean"].as_f64().unwrap_or_else(|| panic!("there is no {measure} in {result}"))
}

#[test]
fn auto_ends_within_two_percent_on_every_problem_that_is_not_from_a_textbook() {
    let desk = Desk::new();
    let registry = rl_lab::Registry::default();
    for problem in
        registry.problems().iter().filter(|problem| problem.has_model() && problem.epsilon.is_none())
    {
        let learned = desk.json(&format!("learn {} --gamma 0.99 --seeds 2", problem.name));
        let [first, auto] = &learned["results"].as_array().unwrap()[..] else { panic!("{learned}") };
        assert_eq!([&first["algo"], &auto["algo"], &auto["stands_for"]], ["q-learning", "auto", "vr-q"]);
        let error = mean(auto, "weighted_q_error");
        assert!(error < 0.02 * learned["largest_value"].as_f64().unwrap(), "{error} on {}", problem.name);
    }
}

#[test]
fn q_learning_reaches_the_answer_at_a_long_horizon() {
    let desk = Desk::new();
    let garnet = desk.json("learn garnet --gamma 0.99 --algo q-learning --seeds 16");
    assert!(mean(&garnet["results"][0], "weighted_q_error") < 0.06);
    let grid = desk.json("learn grid:width=30,height=30,slip=0.2 --algo q-learning --seeds 2");
    assert!(mean(&grid["results"][0], "regret") < 1.0);
}

#[test]
fn the_default_step_size_follows_the_horizon() {
    let desk = Desk::new();
    let rescaled = |scale| json!(format!("polynomial:from=1,power=1,scale={scale},by=visit"));
    for (arguments, alpha) in [
        ("garnet --gamma 0", json!("polynomial:power=1,by=visit")),
        ("garnet --gamma 0.9", rescaled(19)),
        ("garnet --gamma 0.999", rescaled(2000)),
        ("garnet --gamma 0.99 --algo n-step-sarsa --n 16", rescaled(19)),
        ("random-walk", rescaled(13)),
        ("gridworld-4x4", rescaled(3)),
        ("gridworld-4x4 --algo td", rescaled(36)),
        ("garnet --gamma 0.99 --algo mc", json!("polynomial:power=0.75,by=visit")),
        ("cliff", json!("polynomial:power=0.75,by=visit")),
        ("garnet --algo auto --alpha 0.1", Value::Null),
    ] {
        let learned = desk.json(&format!("learn {arguments} --seeds 1 --steps 10"));
        assert_eq!(learned["results"][0]["settings"]["alpha"], alpha, "{arguments}");
    }
}

#[test]
fn a_far_result_leads_with_its_cause_and_remedy() {
    let desk = Desk::new();
    for (arguments, cause, remedy) in [
        ("garnet --algo sarsa", "biased-target", "a learner that heads for it"),
        (
            "garnet --gamma 0.99 --algo q-learning --alpha polynomial:power=0.75",
            "wasted-samples",
            "Use --algo auto",
        ),
        ("riverswim --algo plug-in --epsilon 0.01", "too-few-samples", "explore more"),
    ] {
        let learn = format!("learn {arguments} --seeds 8 --steps 3e5");
        let bottleneck = &desk.json(&learn)["results"][0]["bottleneck"];
        assert_eq!([&bottleneck["cause"], &bottleneck["is_far_off"]], [&json!(cause), &json!(true)]);
        let summary = desk.text(&format!("{learn} --report report.html"));
        let second_line = summary.lines().nth(1).unwrap();
        assert!(second_line.contains("is far off") && second_line.contains(remedy), "{summary}");
        assert!(desk.read("report.html").contains(remedy));
    }
    let near = &desk.json("learn garnet --algo auto --seeds 32 --steps 3e5")["results"][0]["bottleneck"];
    assert_eq!([&near["cause"], &near["is_far_off"]], [&json!("too-few-samples"), &json!(false)]);
    assert!(
        desk.json("learn gridworld-4x4 --algo plug-in --seeds 2 --steps 1e4")["results"][0]["bottleneck"]
            .is_null()
    );
}

#[test]
fn checkpoints_are_listed_or_spaced_by_logarithm_and_change_no_run() {
    let desk = Desk::new();
    let curve = |algo: &str, options: &str| {
        let learned = desk.json(&format!(
            "learn garnet --algo {algo} --seeds 9 --measures q_error --curves c.csv {options}"
        ));
        let steps = desk
            .read("c.csv")
            .lines()
            .skip(1)
            .map(|row| row.split(',').nth(3).unwrap().to_owned())
            .collect::<Vec<_>>();
        (steps.join(" "), learned["results"][0]["q_error"].clone())
    };
    for algo in ["auto", "dyna-q", "plug-in"] {
        let (_, end) = curve(algo, "--steps 1e4 --checkpoints 1");
        for (checkpoints, steps) in [
            ("7,50,1e3", "7 50 1000 10000"),
            ("10000,", "10000"),
            ("log:count=4", "10 100 1000 10000"),
            ("log:count=3,from=100", "100 1000 10000"),
        ] {
            assert_eq!(
                curve(algo, &format!("--steps 1e4 --checkpoints {checkpoints}")),
                (steps.into(), end.clone())
            );
        }
    }
    assert_eq!(curve("auto", "--steps 4 --checkpoints log").0, "1 2 3 4");
    for checkpoints in ["10,000", "5,2e4", "0,5", "log:count=0", "log:to=4", "log:from=2e4", "often"] {
        desk.command(&format!("learn garnet --steps 1e4 --checkpoints {checkpoints}")).assert().failure();
    }

    let desk =
        desk.with("grid.toml", "problem = 'mountain-car'\nseeds = 9\nepisodes = 9\ncheckpoints = '1,2,5'");
    desk.text("run grid.toml --out results");
    desk.text("report results --curves c.csv");
    let returns = desk.read("c.csv");
    let episodes = returns
        .lines()
        .filter(|row| row.contains(",episode_return"))
        .map(|row| row.split(',').nth(4).unwrap());
    assert_eq!(Vec::from_iter(episodes), ["1", "2", "5", "9"]);
}

#[test]
fn every_learner_starts_from_a_table() {
    let desk = Desk::new();
    for costs in ["", "--minimize"] {
        // Its transitions are certain, so q* is a fixed point of every step.
        let problem = format!("gridworld-5x5 {costs}");
        desk.text(&format!("solve {problem} --out q.csv"));
        let algos = "q-learning,double-q,maxmin-q,speedy-q,q-lambda,q-replay,dyna-q,auto,plug-in";
        for seeds in [1, 20] {
            let learned = desk
                .json(&format!("learn {problem} --initial q.csv --algo {algos} --seeds {seeds} --steps 500"));
            learned["results"]
                .as_array()
                .unwrap()
                .iter()
                .for_each(|result| assert_near(&result["q_error"]["mean"], 0.0, 1e-7));
        }
    }
    let desk = desk
        .with("m.csv", MACHINE)
        .with("short.csv", "state,action,q\ngood,run,1")
        .with("policy.csv", "state,action\ngood,run");
    for (table, reason) in [
        ("short.csv", "lack one: worn"),
        ("policy.csv", "is a policy"),
        ("none", "neither a number nor a file"),
    ] {
        let refused = desk.command(&format!("learn m.csv --gamma 0.9 --initial {table}")).assert().failure();
        assert!(String::from_utf8_lossy(&refused.get_output().stderr).contains(reason), "{table}");
    }
}

#[test]
fn an_edited_initial_table_makes_new_runs() {
    let grid = "problem = 'm.csv'\ngamma = 0.9\nalgo = 'sarsa'\nseeds = 2\nsteps = 10\ninitial = 'q.csv'";
    let mut desk = Desk::new().with("m.csv", MACHINE).with("grid.toml", grid);
    for (value, new_runs) in [(1, 2), (1, 0), (2, 2)] {
        desk = desk.with("q.csv", &format!("state,action,q\ngood,run,{value}\nworn,run,0\nworn,mend,0"));
        assert_eq!(desk.json("run grid.toml --out results")["new_runs"], new_runs);
    }
}

#[test]
fn each_runs_table_is_what_its_seed_gives_alone() {
    let desk = Desk::new().with("m.csv", MACHINE);
    let learn = "learn m.csv --gamma 0.9 --minimize --steps 500";
    desk.text(&format!("{learn} --seed 3 --seeds 12 --run-tables all.csv"));
    desk.text(&format!("{learn} --algo auto --seed 9 --seeds 1 --out one.csv"));
    let all = desk.read("all.csv");
    let rows = all.lines().filter_map(|row| row.strip_prefix("m.csv,auto,9,"));
    assert_eq!(Vec::from_iter(rows), Vec::from_iter(desk.read("one.csv").lines().skip(1)));
    assert_eq!(all.lines().count(), 1 + 2 * 12 * 3);
}

/// Values of x are bootstrapped from values of `size` × x, which the behaviour seldom updates.
fn lure(size: f64, rarely: f64) -> Desk {
    let model = "state,action,next_state,probability,reward,terminated\na,go,a2,1,1,0\nb,go,b2,1,0,0\n"
        .to_owned()
        + "a2,go,end,1,0,1\na2,stop,end,1,0,1\nb2,go,end,1,0,1\nb2,stop,end,1,0,1";
    let features =
        format!("state,action,x\na,go,1\na2,go,{size}\na2,stop,0\nb,go,-1\nb2,go,-{size}\nb2,stop,0");
    let mostly = 1.0 - rarely;
    let behaviour = format!(
        "state,action,probability\na,go,1\nb,go,1\na2,go,{rarely}\na2,stop,{mostly}\nb2,go,{rarely}\nb2,stop,{mostly}"
    );
    let desk = Desk::new().with("m.csv", &model).with("x.csv", &features).with("b.csv", &behaviour);
    desk.with("start.csv", "state,probability\na,0.5\nb,0.5")
}

#[test]
fn greedy_gq_quickens_its_helper_where_a_slow_one_diverges() {
    for (size, rarely) in [(10.0, 0.01), (5.0, 0.02), (30.0, 0.002)] {
        let desk = lure(size, rarely);
        let learn = "learn m.csv --start start.csv --gamma 0.99 --algo greedy-gq --features x.csv --behaviour b.csv --seeds 4";
        assert_eq!(desk.json(&format!("{learn} --helper-rate 0.5"))["results"][0]["diverged"], 4);
        let guarded = &desk.json(learn)["results"][0];
        assert!(guarded["diverged"] == 0 && mean(guarded, "weighted_q_error") < 1.0, "{guarded}");
    }
}

#[test]
fn a_difference_that_luck_could_give_among_many_is_not_established() {
    // Both learners act at random and so earn the same, though from different draws.
    let problems = Vec::from_iter((0..60).map(|seed| format!("'garnet:states=9,seed={seed}'"))).join(",");
    let grid = format!(
        "problem = [{problems}]\nalgo = ['q-learning', 'q-replay']\nreplays = 1\nbehaviour = 'uniform'\n\
         steps = 200\nseeds = 10\nmeasures = ['reward_per_step']"
    );
    let merged = Desk::new().with("grid.toml", &grid).json("run grid.toml --out results");
    let differences = merged["differences"].as_array().unwrap();
    assert!(differences.iter().any(|gap| gap["difference"]["low"].as_f64().unwrap() > 0.0));
    assert!(differences.iter().all(|gap| gap["is_established"] == false));
}
