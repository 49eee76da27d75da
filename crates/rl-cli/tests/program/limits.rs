//! Sizes past the limits, and a machine that lacks memory or disk.
#![cfg(target_os = "linux")]

use crate::Desk;

/// What the program says when a shell has first run `setup`. It must end with status 1.
fn refusal(desk: &Desk, setup: &str, arguments: &str) -> String {
    let script = format!("{setup}; exec {} --threads 2 {arguments}", env!("CARGO_BIN_EXE_qstar"));
    let output =
        std::process::Command::new("bash").args(["-c", &script]).current_dir(desk.0.path()).output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{arguments}: {output:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_job_that_memory_cannot_hold_is_refused() {
    let header = "{'descr': '<f8', 'fortran_order': False, 'shape': (99999, 99999), }\n";
    let desk = Desk::new();
    let array = [b"\x93NUMPY\x01\0", &[header.len() as u8, 0][..], header.as_bytes()].concat();
    std::fs::write(desk.0.path().join("q.npy"), array).unwrap();
    for (arguments, hint) in [
        ("solve garnet:states=100000000", "memory"),
        ("solve grid:width=10000,height=10000", "memory"),
        ("learn cliff --seeds 1e8 --steps 1", "memory"),
        ("learn mountain-car --features tiles:tilings=64,tiles=500 --steps 10", "memory"),
        ("check cliff q.npy", "cut short"),
        ("run /dev/zero --out results", "larger than 16 MB"),
    ] {
        let message = refusal(&desk, "ulimit -v 700000", arguments);
        assert!(message.starts_with("error: ") && message.contains(hint), "{arguments}: {message}");
    }
}

#[test]
fn a_huge_label_is_only_a_name() {
    let desk = Desk::new()
        .with("big.csv", "state,action,next_state,probability,reward\n999999999999,999999999999,7,1,2");
    assert_eq!(desk.json("solve big.csv --gamma 1")["states"], 2);
}

#[test]
fn a_full_disk_harms_no_file() {
    let desk = Desk::new().with("kept.csv", "kept").with("kept.html", "kept");
    for arguments in
        ["export taxi --out kept.csv", "collect taxi --out kept.csv", "solve cliff --report kept.html"]
    {
        assert!(refusal(&desk, "trap '' XFSZ; ulimit -f 4", arguments).contains("cannot write kept"));
    }
    assert_eq!(
        (desk.read("kept.csv") + &desk.read("kept.html"), desk.0.path().read_dir().unwrap().count()),
        ("keptkept".into(), 2)
    );
    for arguments in
        ["export taxi", "list", "collect cliff --episodes 1", "solve cliff --json", "completions bash"]
    {
        assert!(refusal(&desk, "exec > /dev/full", arguments).contains("No space left"));
    }
}

#[test]
fn a_program_that_is_stopped_leaves_no_draft() {
    let desk = Desk::new();
    // The limit on a file's size kills it in the middle of its writing.
    let script = format!(
        "ulimit -c 0 -f 100; {} collect taxi --episodes 500 --out log.csv",
        env!("CARGO_BIN_EXE_qstar")
    );
    let output =
        std::process::Command::new("bash").args(["-c", &script]).current_dir(desk.0.path()).output().unwrap();
    assert!(!output.status.success() && output.status.code() != Some(1), "{output:?}");
    assert_eq!(desk.0.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_long_label_is_short_in_the_terminal_and_whole_in_files() {
    let label = format!("first {} last", "long ".repeat(2000));
    let desk = Desk::new().with(
        "long.csv",
        &format!("state,action,next_state,probability,reward\n{label},{label},{label} end,1,2"),
    );
    let summary = desk.text("solve long.csv --gamma 0.5 --out q.csv");
    assert!(summary.len() < 1500 && summary.contains("…") && summary.contains(" last"), "{summary}");
    assert!(desk.read("q.csv").contains(&label));
}
