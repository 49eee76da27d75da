//! One random log, written in many ways, reads the same or asks. It never reads as another.

use rl_core::{Ending, Stream};
use std::path::Path;

use rl_io::{Cells, Content, Data, Frame, Input, LogColumns, Reader};

#[derive(Clone, Copy)]
struct Step {
    episode: usize,
    step: usize,
    state: usize,
    action: usize,
    reward: usize,
    next_state: usize,
    ending: Option<Ending>,
}

const END: usize = 9;
const TIME_LIMIT: usize = 6;

/// Episodes from state 0 that end in a state of their own, or else are cut, if there is a time limit.
fn random_log(rng: &mut Stream) -> Vec<Step> {
    let has_limit = rng.below(2) == 0;
    let mut steps = Vec::new();
    for episode in 0..200 {
        let mut state = 0;
        for step in 0.. {
            let next_state = if rng.below(8) == 0 { END } else { 1 + rng.below(4) };
            let is_cut = has_limit && step + 1 == TIME_LIMIT;
            let ending =
                (next_state == END).then_some(Ending::Terminated).or(is_cut.then_some(Ending::Truncated));
            steps.push(Step {
                episode,
                step,
                state,
                action: rng.below(2),
                reward: 1 + rng.below(3),
                next_state,
                ending,
            });
            state = next_state;
            if ending.is_some() {
                break;
            }
        }
    }
    steps
}

/// A column's heading, and its cell for a step.
type Column = (&'static str, fn(&Step) -> String);

fn pick<T: Copy>(choices: &[T], rng: &mut Stream) -> T {
    choices[rng.below(choices.len())]
}

/// The log as text, and whether its columns leave nothing open.
fn written(log: &[Step], rng: &mut Stream) -> (String, bool) {
    let mut columns: Vec<Column> = vec![
        (pick(&["state", "obs", "Observation"], rng), |step| step.state.to_string()),
        (pick(&["next_state", "new_obs", "sp"], rng), |step| format!("{}.0", step.next_state)),
        (pick(&["action", "actions", "A"], rng), |step| step.action.to_string()),
        (pick(&["reward", "rewards", "r"], rng), |step| step.reward.to_string()),
    ];
    let has_both_flags = rng.below(3) > 0;
    if has_both_flags {
        let terminated = pick(&["terminated", "terminations", "terminals", "terminateds"], rng);
        columns.push((terminated, |step| (step.ending == Some(Ending::Terminated)).to_string()));
        let truncated = pick(&["truncated", "truncations", "timeouts"], rng);
        columns.push((truncated, |step| u8::from(step.ending == Some(Ending::Truncated)).to_string()));
    } else {
        columns.push(("done", |step| step.ending.is_some().to_string()));
    }

    let mut rows = log.to_vec();
    let mut is_explicit = has_both_flags;
    match rng.below(5) {
        0 => {}
        1 => {
            let with_filler = |&step: &Step| {
                let filler = Step { state: step.next_state, next_state: 0, reward: 0, ending: None, ..step };
                [step].into_iter().chain(step.ending.map(|_| filler))
            };
            rows = log.iter().flat_map(with_filler).collect();
        }
        layout => {
            columns.push((pick(&["episode", "eps_id"], rng), |step| step.episode.to_string()));
            let times: [Column; 4] = [
                ("step", |step| step.step.to_string()),
                ("date", |step| format!("{}-03-01", 1900 + step.step)),
                ("day", |step| (1 + (25 + step.step) % 30).to_string()),
                ("time", |step| (step.step * 7 % 5).to_string()),
            ];
            // Only a true time can put shuffled rows back in order.
            let time = pick(&times[..if layout == 2 { 4 } else { 2 }], rng);
            is_explicit &= time.0 == "step";
            columns.push(time);
            match layout {
                3 => rows.reverse(),
                4 => rows.sort_by_cached_key(|_| rng.draw()),
                _ => {}
            }
        }
    }

    columns.sort_by_cached_key(|_| rng.draw());
    let delimiter = pick(&[",", "\t", " , "], rng);
    let line = |cell: &dyn Fn(&Column) -> String| Vec::from_iter(columns.iter().map(cell)).join(delimiter);
    let lines = [line(&|column| column.0.into())]
        .into_iter()
        .chain(rows.iter().map(|step| line(&|column| column.1(step))));
    (Vec::from_iter(lines).join(pick(&["\n", "\r\n"], rng)), is_explicit)
}

/// The same table as a file, two files, a gzipped file, a frame or Parquet.
fn stored(text: &str, folder: &Path, rng: &mut Stream) -> Input {
    let file = |name: &str, text: &str| {
        rl_io::write_file(&folder.join(name), |file| file.write_all(text.as_bytes())).unwrap();
        Input::from(folder.join(name))
    };
    let lines = Vec::from_iter(text.lines());
    let rows = Vec::from_iter(lines.iter().map(|line| Vec::from_iter(line.split([',', ';', '\t']))));
    let column = |place: usize| {
        let cells = || rows[1..].iter().map(|row| row[place]);
        let texts =
            || Cells::Texts((0..rows.len() as i64 - 1).collect(), cells().map(String::from).collect());
        let numbers = || {
            cells()
                .map(|cell| if cell.is_empty() { Ok(f64::NAN) } else { cell.parse() })
                .collect::<Result<_, _>>()
        };
        let integers = cells().map(str::parse).collect::<Result<_, _>>().map(Cells::Integers);
        (
            rows[0][place].to_string(),
            integers.or_else(|_| numbers().map(Cells::Numbers)).unwrap_or_else(|_| texts()),
        )
    };
    let frame = Frame { columns: (0..rows[0].len()).map(column).collect() };
    match rng.below(5) {
        0 => file("log.csv.gz", text),
        1 => {
            let (first, second) = lines.split_at(2 + rng.below(lines.len() - 2));
            file("first.csv", &first.join("\n"))
                .followed_by([file("second.csv", &[&lines[..1], second].concat().join("\n"))])
        }
        2 => Input::in_memory("the frame", Data::Frame(frame)),
        #[cfg(feature = "parquet")]
        3 => as_parquet(frame, &folder.join("log.parquet")),
        _ => file("log.csv", text),
    }
}

#[cfg(feature = "parquet")]
fn as_parquet(frame: Frame, path: &Path) -> Input {
    use std::sync::Arc;

    use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray};

    let array = |cells| -> ArrayRef {
        match cells {
            Cells::Integers(numbers) => Arc::new(Int64Array::from(numbers)),
            Cells::Numbers(numbers) => Arc::new(Float64Array::from_iter(
                numbers.into_iter().map(|number| Some(number).filter(|number| !number.is_nan())),
            )),
            Cells::Texts(_, texts) => Arc::new(StringArray::from(texts)),
            _ => unreachable!(),
        }
    };
    let batch =
        RecordBatch::try_from_iter(frame.columns.into_iter().map(|(name, cells)| (name, array(cells))))
            .unwrap();
    let mut writer =
        parquet::arrow::ArrowWriter::try_new(std::fs::File::create(path).unwrap(), batch.schema(), None)
            .unwrap();
    for first in (0..batch.num_rows()).step_by(17) {
        writer.write(&batch.slice(first, 17.min(batch.num_rows() - first))).unwrap();
        writer.flush().unwrap();
    }
    writer.close().unwrap();
    path.into()
}

/// Each episode as text, in an order that does not depend on the file's.
fn episodes(steps: impl Iterator<Item = ([String; 3], f64, Option<Ending>)>) -> Vec<String> {
    let text =
        String::from_iter(steps.map(|step| format!("{step:?}{}", if step.2.is_some() { "\n" } else { "" })));
    let mut episodes = Vec::from_iter(text.lines().map(String::from));
    episodes.sort();
    episodes
}

#[test]
fn a_log_reads_the_same_however_it_is_written_or_asks() {
    let folder = tempfile::tempdir().unwrap();

    let mut questions = 0;
    for case in 0..300 {
        let rng = &mut Stream::new(case);
        let log = random_log(rng);
        let (text, is_explicit) = written(&log, rng);
        let input = stored(&text, folder.path(), rng);
        let read = match Reader::default().log(input, &LogColumns::default()).map(|file| file.content) {
            Ok(Content::Labelled(read)) => read,
            Ok(Content::Numeric { .. }) => panic!("case {case} has labels"),
            Err(question) => {
                assert!(!is_explicit && question.to_string().contains("pass --"), "case {case}: {question}");
                questions += 1;
                continue;
            }
        };
        let label = |state: u32| read.state_labels().get(state as usize).into_owned();
        let found = read.rows().iter().map(|row| {
            let next_state = row.next_state.filter(|_| !row.is_terminated()).map_or(END.to_string(), label);
            ([label(row.state), row.action.to_string(), next_state], row.reward, row.ending)
        });
        let meant = log.iter().map(|step| {
            (
                [step.state, step.action, step.next_state].map(|n| n.to_string()),
                step.reward as f64,
                step.ending,
            )
        });
        assert!(episodes(found) == episodes(meant), "case {case} was misread");
    }
    assert!((1..100).contains(&questions), "{questions}");
}
