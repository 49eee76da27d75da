use rl_eval::Stop;

use rl_lab::{Problem, Solved};

use crate::text;

/// A policy is printed whole if it has no more states than this.
const MOST_PRINTED: usize = 25;

/// The value, its bound and how it was found.
pub(crate) fn rows(solved: &Solved, problem: &Problem) -> Vec<Vec<String>> {
    let worth = problem.info.objective.word("value", "cost");
    let method = match (&solved.report, solved.horizon) {
        (Some(report), _) => {
            format!("{}, after {}", report.method.name(), text::counted(report.iterations, "iteration"))
        }
        (None, horizon) => {
            format!("backward induction over {}", text::counted(horizon.unwrap_or(0), "step"))
        }
    };
    let is_at_floor = solved.report.as_ref().is_some_and(|report| report.stop == Stop::Rounding);
    let floor = if is_at_floor { ", the least that 64-bit numbers allow here" } else { "" };
    let mut rows = vec![
        vec![format!("optimal {worth} at the start"), text::bounded(solved.start_value, solved.error_bound)],
        vec!["error bound".into(), text::bound(solved.error_bound) + floor],
        vec!["method".into(), method],
        vec!["seconds".into(), text::number(solved.seconds, 2)],
    ];
    if solved.hopeless_states > 0 {
        let count = text::count(solved.hopeless_states);
        rows.push(vec![
            "states with no finite value".into(),
            format!("{count}, left out of a default start"),
        ]);
    }
    if let Some(length) = solved.episode_length {
        let length =
            if length.is_finite() { text::number(length, 8) } else { "infinite: it may never end".into() };
        rows.push(vec!["expected steps in an episode".into(), length]);
    }
    rows
}

/// The answer, for a terminal.
pub fn solved(solved: &Solved, problem: &Problem) -> String {
    let model = &problem.model;
    let worth = problem.info.objective.word("value", "cost");
    let mut summary = text::heading(&problem.info) + "\n" + &text::table(rows(solved, problem), 2) + "\n";
    let acting = (0..model.states()).filter(|&state| !model.is_end(state));
    match problem.small_grid() {
        Some(grid) => summary += &grid.draw_policy(|state| solved.answer.action(state)),
        None if acting.clone().count() <= MOST_PRINTED => {
            let row = |state| {
                let action = solved.answer.action(state).map(|action| model.action_labels().short(action));
                let value = text::bounded(
                    problem.info.objective.signed(solved.answer.q().state_value(state)),
                    solved.error_bound,
                );
                vec![model.state_labels().short(state), action.unwrap_or_default(), value]
            };
            let header = ["state", "best action", worth].map(String::from).to_vec();
            summary += &text::table([header].into_iter().chain(acting.map(row)), 2);
        }
        None => {}
    }
    summary
}
