use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::{Desk, MACHINE, assert_near};

const GRID: &str = r#"problem = ["cliff", "machine.csv"]
algo = ["q-learning", "n-step-sarsa"]
alpha = [0.05, 0.5]
n = [2, 3]
epsilon = 0.1
gamma = 0.9
seeds = 70
steps = 2_000
"#;

fn desk() -> Desk {
    Desk::new().with("grid.toml", GRID).with("machine.csv", MACHINE)
}

fn run(desk: &Desk, options: &str) -> Value {
    desk.json(&format!("run grid.toml {options}"))
}

fn files_of_runs(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "runs")).collect()
}

#[test]
fn a_cell_is_what_learn_gives() {
    let desk = desk();
    let found = run(&desk, "--out results");
    let cells = found["results"].as_array().unwrap();
    assert_eq!(cells.len(), 2 * (2 + 4), "n makes no cells for q-learning");
    assert_eq!(
        (&cells[1]["axes"], &cells[3]["axes"]),
        (&json!({ "alpha": 0.5 }), &json!({ "alpha": 0.05, "n": 3 }))
    );
    let mut alone = desk.json("learn cliff --algo n-step-sarsa --alpha 0.05 --n 3 --epsilon 0.1 --gamma 0.9 --seeds 70 --steps 2000 --checkpoints 10");
    alone["results"][0]["axes"] = cells[3]["axes"].clone();
    assert_eq!(alone["results"][0], cells[3]);
    assert_eq!(desk.json("report results")["results"], found["results"]);
}

#[test]
fn only_what_is_new_or_changed_is_run() {
    let desk = desk();
    let first = run(&desk, "--out results");
    assert_eq!((&first["new_runs"], &run(&desk, "--out results")["new_runs"]), (&840.into(), &0.into()));
    let mut desk = desk;
    for (file, text, new_runs) in [
        ("grid.toml", GRID.replace("70", "75"), 12 * 5),
        ("grid.toml", GRID.replace("0.5]", "0.5, 0.7]"), 6 * 70),
        ("grid.toml", GRID.replace("0.1", "0.2"), 840),
        ("grid.toml", GRID.replace("70", "33") + "tolerance = 1\n", 0),
        ("machine.csv", MACHINE.replace("-2", "-3"), 6 * 33),
    ] {
        desk = desk.with(file, &text);
        let resumed = run(&desk, "--out results");
        let fresh = run(&desk, &format!("--out fresh-{new_runs} --threads 1"));
        assert_eq!((&resumed["new_runs"], &resumed["results"]), (&new_runs.into(), &fresh["results"]));
    }
}

#[test]
fn files_that_were_cut_short_or_damaged_are_mended() {
    let desk = desk();
    let whole = run(&desk, "--out results");
    let damages: [fn(&mut Vec<u8>); 3] =
        [|bytes| bytes.truncate(bytes.len() * 2 / 3), |bytes| bytes[100] ^= 1, |bytes| bytes.truncate(3)];
    for damage in damages {
        for path in files_of_runs(&desk.0.path().join("results")) {
            let mut bytes = std::fs::read(&path).unwrap();
            damage(&mut bytes);
            std::fs::write(path, bytes).unwrap();
        }
        assert!(desk.text("report results").contains("Missing from"));
        assert_eq!(run(&desk, "--out results")["results"], whole["results"]);
    }
}

#[test]
fn killed_and_simultaneous_processes_do_no_harm() {
    let desk = desk().with("grid.toml", &GRID.replace("2_000", "60_000"));
    let spawn = || {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_qstar"));
        command
            .current_dir(desk.0.path())
            .args(["run", "grid.toml", "--out", "shared"])
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap()
    };
    let mut victim = spawn();
    while files_of_runs(&desk.0.path().join("shared")).is_empty() && victim.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    victim.kill().and_then(|()| victim.wait()).unwrap();
    for mut rival in [spawn(), spawn()] {
        assert!(rival.wait().unwrap().success());
    }
    assert_eq!(desk.json("report shared")["results"], run(&desk, "--out alone")["results"]);
}

#[test]
fn shards_merge_in_any_order_and_name_what_is_missing() {
    let desk = desk();
    let shares = [0, 1, 2, 3]
        .map(|shard| run(&desk, &format!("--out {shard} --shard {shard}/4"))["new_runs"].as_u64().unwrap());
    assert_eq!(shares, [210; 4]);
    let whole = run(&desk, "--out whole");
    for folders in ["0 1 2 3", "3 whole 1 1"] {
        let merged = desk.json(&format!("report {folders}"));
        assert_eq!(
            (&merged["results"], &merged["best"], &merged["missing"]),
            (&whole["results"], &whole["best"], &json!([]))
        );
    }
    let gap = &desk.json("report 3 2 0")["missing"][0];
    assert_eq!(
        (&gap["cell"], &gap["seeds"]),
        (&"cliff: q-learning, alpha 0.05".into(), &json!([{ "start": 23, "end": 46 }]))
    );
}

#[test]
fn folders_of_different_models_are_never_mixed() {
    let desk = desk();
    run(&desk, "--out old");
    let desk = desk.with("machine.csv", &MACHINE.replace("-2", "-3"));
    run(&desk, "--out new");
    let merged = desk.json("report old new");
    assert_eq!((merged["results"].as_array().unwrap().len(), &merged), (18, &desk.json("report new old")));
    assert!(merged["results"].as_array().unwrap().iter().all(|result| result["seeds"] == 70));
}

#[test]
fn only_like_is_compared_with_like_and_seeds_are_pooled() {
    let desk = desk()
        .with("grid.toml", "problem = 'cliff'\nseeds = 4\nsteps = 900\n[sarsa]\nsteps = 100\n[q-learning]\n");
    let found = run(&desk, "--out lengths");
    assert_eq!(
        (&found["differences"], &found["best"][0]["question"]),
        (&json!([]), &"cliff, steps 100".into())
    );

    let mut desk = desk;
    for (folder, seeds) in [("early", "seeds = 5"), ("late", "seeds = 5\nseed = 5"), ("all", "seeds = 10")] {
        desk = desk.with("grid.toml", &GRID.replace("seeds = 70", seeds));
        run(&desk, &format!("--out {folder}"));
    }
    assert_eq!(desk.json("report late early")["results"], desk.json("report all")["results"]);
    desk.command("run grid.toml --out all --runs machine.csv").assert().code(2);
}

#[test]
fn the_best_setting_is_chosen_and_scored_on_different_seeds() {
    let desk = desk().with(
        "grid.toml",
        &format!("{}score = \"episode_return\"\n", GRID.replace(r#", "machine.csv""#, "")),
    );
    let found = run(&desk, "--out results --runs runs.csv");
    let table = desk.read("runs.csv");
    let rows = Vec::from_iter(table.lines().map(|row| Vec::from_iter(row.split(','))));
    let column = |name| rows[0].iter().position(|heading| *heading == name).unwrap();
    let scores = |result: &Value, parity: usize| {
        let runs = rows[1 + 70 * result.as_u64().unwrap() as usize..][..70].iter().skip(parity).step_by(2);
        Vec::from_iter(runs.map(|row| row[column("episode_return")].parse::<f64>().unwrap()))
    };
    let mean = |scores: Vec<f64>| scores.iter().sum::<f64>() / 35.0;
    for best in found["best"].as_array().unwrap() {
        let rivals = if best["candidates"] == 2 { 0..2 } else { 2..6 };
        assert!(
            rivals
                .into_iter()
                .all(|rival| mean(scores(&rival.into(), 0)) <= mean(scores(&best["result"], 0)))
        );
        assert_near(&best["score"]["mean"], mean(scores(&best["result"], 1)), 1e-9);
    }
    let [better, worse] = [0, 1].map(|place| mean(scores(&found["best"][place]["result"], 1)));
    assert_near(&found["differences"][0]["difference"]["mean"], better - worse, 1e-9);
}

#[test]
fn steps_to_a_tolerance_are_those_of_the_first_checkpoint_within_it() {
    // With α = 1/2 and γ = 0, the one value's error is 2⁻ⁿ after n steps.
    let desk = Desk::new().with("loop.csv", "state,action,next_state,probability,reward\ns,a,s,1,1\n");
    let options = "learn loop.csv --gamma 0 --alpha 0.5 --steps 20 --seeds 3 --measures q_error --tolerance";
    let result = &desk.json(&format!("{options} 0.01"))["results"][0];
    assert_eq!((&result["to_tolerance"]["median_steps"], &result["regret"]), (&8.0.into(), &Value::Null));
    assert_eq!(
        desk.json(&format!("{options} 0"))["results"][0]["to_tolerance"],
        json!({ "reached": 0, "steps": null, "median_steps": null })
    );
}

#[test]
fn a_faulty_experiment_says_where_and_runs_nothing() {
    for (text, expected) in [
        ("problem = 'cliff'\n\nalpah = 0.1", "line 3: there is no key `alpah`; did you mean alpha?"),
        ("problem = 'cliff'\n[sarsa]\nepsilon = 'lots'", "line 3: --epsilon cannot be `lots`"),
        ("problem = 'cliff'\n[sarza]", "line 2: there is no learner `sarza`"),
        ("problem = 'cliff'\nalgo = 'mc'\n[sarsa]", "line 3: sarsa has settings, but is not in algo"),
        ("problem = 'cliff'\nalpha = []", "line 2: the list of alpha is empty"),
        ("problem = 'cliff'\nalpha = [0.1, 2]", "alpha 2: the step size alpha is 2"),
        ("problem = 'cliff'\nsteps = 5\nepisodes = 5", "cannot be used with"),
        ("problem = 'cliff'\nseeds = ", "line 2"),
        ("seeds = 5", "it needs a problem"),
    ] {
        let desk = Desk::new().with("grid.toml", text);
        let output = desk.command("run grid.toml --out results").assert().code(1).get_output().clone();
        assert!(String::from_utf8_lossy(&output.stderr).contains(expected), "{output:?}");
        assert!(files_of_runs(&desk.0.path().join("results")).is_empty());
    }
}

#[test]
fn a_folder_of_format_1_still_opens() {
    // Two runs of `problem = "forest"`, with `steps = 100` and `checkpoints = 2`.
    let desk = Desk::new();
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/results-1");
    let output = desk.command("report --json").arg(stored).assert().success().get_output().stdout.clone();
    let stored = serde_json::from_slice::<Value>(&output).unwrap();
    let fresh = desk.json("learn forest --steps 100 --seeds 2 --checkpoints 2 --alpha polynomial:power=0.75");
    for measure in ["q_error", "regret", "start_estimate"] {
        assert_near(
            &stored["results"][0][measure]["mean"],
            fresh["results"][0][measure]["mean"].as_f64().unwrap(),
            1e-6,
        );
    }
}

/// The shipped file, with fewer seeds.
fn published(name: &str, seeds: u64, only: impl Fn(&str) -> String) -> (Value, String) {
    let text =
        std::fs::read_to_string(format!("{}/../../docs/experiments/{name}.toml", env!("CARGO_MANIFEST_DIR")))
            .unwrap();
    let line =
        |line: &str| if line.starts_with("seeds") { format!("seeds = {seeds}\n") } else { only(line) + "\n" };
    let desk = Desk::new().with("grid.toml", &String::from_iter(text.lines().map(line)));
    (run(&desk, "--out results --curves curves.csv")["results"].clone(), desk.read("curves.csv"))
}

#[test]
fn the_published_figures_are_reproduced() {
    let means = |results: &Value, measure: &str| {
        Vec::from_iter(
            results.as_array().unwrap().iter().map(|result| result[measure]["mean"].as_f64().unwrap()),
        )
    };
    let near = |found: Vec<f64>, expected: &[f64], tolerance| {
        found
            .iter()
            .zip(expected)
            .for_each(|(&found, &expected)| assert_near(&found.into(), expected, tolerance))
    };
    let half = |line: &str| if line.starts_with("alpha") { "alpha = 0.5".into() } else { line.to_owned() };
    near(means(&published("cliff-interim", 2_000, half).0, "episode_return"), &[-56.2, -71.3, -80.8], 0.8);
    near(means(&published("cliff-asymptotic", 2, half).0, "episode_return")[..1].into(), &[-20.708], 0.3);
    let cliff = means(&published("cliff", 200, str::to_owned).0, "recent_return");
    assert!(cliff[0] > cliff[1] + 10.0, "{cliff:?}");
    near(means(&published("mountain-car", 32, str::to_owned).0, "recent_length")[2..].into(), &[120.0], 15.0);
    let (bias, curves) = published("maximisation-bias", 3_000, str::to_owned);
    near(means(&bias, "recent_length"), &[1.13, 1.07], 0.03);
    let early = curves.lines().find(|row| row.contains("q-learning,20,")).unwrap();
    assert!(early.split(',').nth(6).unwrap().parse::<f64>().unwrap() > 1.9, "{early}");
    let noisy = means(&published("noisy-grid", 200, str::to_owned).0, "start_estimate");
    assert!(
        noisy[..2].iter().all(|&value| value > 2.0) && noisy[2..].iter().all(|&value| value < 0.363),
        "{noisy:?}"
    );
}

#[test]
fn figures_7_2_and_12_3_are_best_in_the_middle() {
    // The book's curves reach about 0.26, at n = 4 or λ = 0.8, and α = 0.4.
    for (name, option, best) in [("n-step-td", "n", 4.0), ("lambda-return", "lambda", 0.8)] {
        let (results, _) = published(name, 300, |line| line.replace(", 128, 256, 512", ""));
        let results = results.as_array().unwrap();
        let error = |result: &&Value| result["mean_rms_error"]["mean"].as_f64().unwrap();
        let least = results.iter().min_by(|a, b| error(a).total_cmp(&error(b))).unwrap();
        assert_near(&least["axes"][option], best, 0.0);
        assert_near(&least["axes"]["alpha"], 0.4, 0.11);
        assert_near(&least["mean_rms_error"]["mean"], 0.26, 0.015);
    }
}

#[test]
fn figure_8_2_needs_fewer_episodes_the_more_it_plans() {
    let maze = format!("{}/../../docs/experiments/dyna-maze.txt", env!("CARGO_MANIFEST_DIR"));
    // In the book, the three take about 25, 5 and 3 episodes to come near the 14 steps of the best path.
    for (episodes, near) in [(3, 1), (7, 2), (35, 3)] {
        let shorten = |line: &str| {
            line.replace("= 50", &format!("= {episodes}"))
                .replace("\"grid:map=dyna-maze.txt\"", &format!("'grid:map={maze}'"))
        };
        let (results, _) = published("dyna-maze", 100, shorten);
        let lengths = results
            .as_array()
            .unwrap()
            .iter()
            .map(|result| result["recent_length"]["mean"].as_f64().unwrap());
        assert_eq!(lengths.filter(|length| (14.0..25.0).contains(length)).count(), near);
    }
}

#[test]
fn a_damaged_manifest_is_mended_and_a_sound_one_is_not_rewritten() {
    let desk = Desk::new().with("grid.toml", "problem = 'cliff'\nseeds = 4\nepisodes = 5\n");
    let run = "run grid.toml --out results";
    desk.text(run);
    let path = desk.0.path().join("results/experiment.json");
    let sound = desk.read("results/experiment.json");
    let written = || path.metadata().unwrap().modified().unwrap();
    let before = written();
    desk.text(&format!("{run} --shard 0/2"));
    assert_eq!(written(), before);
    for damaged in ["", &sound[..sound.len() / 2], "\0\0\0\0", &sound.replace("cells", "sells")] {
        std::fs::write(&path, damaged).unwrap();
        let refusal = desk.command("report results").assert().code(1);
        assert!(String::from_utf8_lossy(&refusal.get_output().stderr).contains("run the experiment again"));
        desk.text(run);
        assert_eq!(desk.read("results/experiment.json"), sound);
    }
}
