use crate::{Desk, MACHINE};

#[test]
fn bad_input_gets_a_message_and_the_right_status() {
    let desk = Desk::new()
        .with("machine.csv", MACHINE)
        .with("half.csv", "state,action\ngood,run")
        .with("q.csv", "kept");
    for (arguments, status, hint) in [
        ("solve machine.csv", 2, "--gamma"),
        ("solve machine.csv --gamma 1.5", 1, "the discount is 1.5"),
        ("solve machine.csv --gamma 1 --out q.csv", 1, "gains without limit"),
        ("solve machine.csv --gamma 0.5 --start new", 1, "the states are good, worn, scrap"),
        ("solve machine.csv --gamma 0.5 --out ./machine.csv", 2, "already an input"),
        (
            "solve machine.csv --gamma 0.5 --out q.csv --policy-out missing/p.csv",
            1,
            "cannot write missing/p.csv",
        ),
        ("solve missing.csv --gamma 0.5", 1, "cannot read missing.csv"),
        ("solve clif", 1, "cliff, windy"),
        ("solve garnet:state=5", 1, "no option `state`; did you mean states?"),
        ("solve garnet:states=999999999999", 1, "the most that qstar holds"),
        ("solve garnet:states=0", 1, "it must be from 1 to"),
        ("solve cliff --tol -1", 1, "the tolerance is -1"),
        ("learn cliff --algo dqn", 2, "q-learning, sarsa"),
        ("learn cliff --alpha 2", 1, "alpha is 2"),
        ("learn cliff --seeds 0", 2, "from 1"),
        ("learn cliff --steps 5 --episodes 5", 2, "cannot be used with"),
        ("learn cliff --target uniform", 2, "it is for expected-sarsa"),
        ("learn cliff --algo sarsa,q-learning --out q.csv", 2, "one learner"),
        ("learn garnet --episodes 5", 1, "time limit"),
        ("learn garnet --epsilon linear:over=9,by=episode", 2, "has no endings"),
        ("learn cliff --algo mc-off-policy --epsilon 0 --target uniform", 1, "action up in state 0"),
        ("solve cliff --out q.npy", 2, "would hold CSV"),
        ("learn machine.csv --gamma 0.5 --behaviour half.csv", 1, "half.csv: the policy has no action"),
        ("check machine.csv half.csv --gamma 0.5", 1, "that it can reach: worn"),
    ] {
        let output = desk.command(arguments).assert().code(status).stdout("").get_output().clone();
        assert!(String::from_utf8_lossy(&output.stderr).contains(hint), "{arguments}: {output:?}");
    }
    assert_eq!((desk.read("q.csv").as_str(), desk.read("machine.csv").as_str()), ("kept", MACHINE));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_qstar"))
        .args(["export", "taxi"])
        .stdout(writer)
        .output()
        .unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn a_labels_control_characters_never_reach_the_terminal() {
    let desk = Desk::new()
        .with("m.csv", "s,a,sp,p,r\n\u{1b}[2Jx,go,\u{1b}[31mend,1,1")
        .with("bad.csv", "s,a,sp,p,r\n\u{1b}[2Jx,go,y,0.5,1");
    for model in ["m.csv", "bad.csv"] {
        let output = desk.command(&format!("solve {model} --gamma 0.9")).output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(printed.contains("[2Jx") && !printed.contains('\u{1b}'), "{printed}");
    }
}
