//! A grid of problems, learners and settings, whose runs are stored as they finish.

mod grid;
mod key;
mod merge;
mod store;
mod tasks;

use std::collections::HashSet;
use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::{Mutex, OnceLock};
use std::time::Instant;

use indexmap::{IndexMap, IndexSet};
pub use merge::{Gap, Merged, merge};
use rayon::prelude::*;
pub use tasks::{Inbox, Task};

use self::grid::Point;
use self::store::{Index, Key, Manifest, Writer};
use crate::job::{Job, Request, SolvedProblem};
use crate::progress::{Progress, Watch};
use crate::results::Cell;
use crate::{AnyProblem, LearnOptions, LearnerEntry, Registry, Result, Values, value_text};

/// Seeds are shared among shards in parts of at least this many, which fill the lanes.
const LEAST_PART: u64 = 32;

/// An experiment file, read and expanded into cells.
pub struct Experiment {
    title: String,
    text: String,
    problems: Vec<AnyProblem>,
    /// Each point of the grid, with the place of its problem.
    points: Vec<(usize, Point)>,
}

/// One of several processes that share an experiment. As text it is `I/N`, with I from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: u64,
    count: u64,
}

/// A cell that can be run.
struct Ready<'a> {
    key: Key,
    /// Its point of the grid.
    place: usize,
    cell: Cell,
    job: Job<'a>,
}

impl Experiment {
    /// Reads an experiment and its problems. Files that it names are found from its own folder.
    pub fn read(path: &Path, registry: &Registry) -> Result<Self> {
        let folder = path.parent().unwrap_or(Path::new(""));
        Self::parse(&path.display().to_string(), &rl_io::read_text(path, 16)?, folder, registry)
    }

    /// The same, from its text. `name` is for errors, and is its title unless it has one.
    pub fn parse(name: &str, text: &str, folder: &Path, registry: &Registry) -> Result<Self> {
        let (title, grid) = grid::expand(name, text, &folder.into(), registry)?;
        let mut problems = IndexMap::new();
        let mut points = Vec::new();
        for point in grid {
            let entry = problems.entry(format!("{:?}", point.problem));
            let place = entry.index();
            if let indexmap::map::Entry::Vacant(entry) = entry {
                let within = format!("{name}, problem {}", point.problem.source.problem);
                entry.insert(point.problem.subject().map_err(|error| error.within(within))?);
            }
            points.push((place, point));
        }
        let title =
            title.unwrap_or_else(|| Path::new(name).file_stem().unwrap_or_default().display().to_string());
        Ok(Self { title, text: text.into(), problems: problems.into_values().collect(), points })
    }

    /// The files that it reads, besides itself.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.points.iter().flat_map(|(_, point)| point.files().into_values())
    }

    /// Runs whatever a folder still lacks of a shard's share, and returns all that it then holds.
    pub fn run(&self, folder: &Path, shard: Shard, watch: Watch) -> Result<Merged> {
        let started = Instant::now();
        let solved = self.solved()?;
        let (ready, manifest, notes) = self.open(&solved, folder)?;
        let index = Index::of(&[folder])?;
        let writer = Mutex::new(Writer::new(folder));
        let mut work = Vec::new();
        for (ready, seeds) in shard.share(&ready) {
            work.extend(
                index.missing(ready.key, &ready.cell, &seeds).into_iter().map(|seeds| (ready, seeds)),
            );
        }
        let lock = || writer.lock().expect("writing does not panic");
        let finished = execute(&work, watch, &|frame| lock().append(frame));
        finished.and(lock().sync())?;

        let merged = Merged::of(vec![manifest], &Index::of(&[folder])?)?;
        let new_runs = work.iter().map(|(_, seeds)| seeds.end - seeds.start).sum();
        Ok(Merged { notes, new_runs, seconds: started.elapsed().as_secs_f64(), ..merged })
    }

    fn solved(&self) -> Result<Vec<SolvedProblem<'_>>> {
        let solve =
            |problem| SolvedProblem::new(problem).map_err(|error| error.within(&problem.info().problem));
        self.problems.iter().map(solve).collect()
    }

    /// Checks every cell, and lists them in a folder. Cells that would make the same runs are one. The notes are what
    /// to know about the options.
    fn open<'a>(
        &self,
        solved: &'a [SolvedProblem],
        folder: &Path,
    ) -> Result<(Vec<Ready<'a>>, Manifest, Vec<String>)> {
        let contents = Vec::from_iter(self.problems.iter().map(key::of_problem));
        let mut cells = Vec::new();
        for (place, (problem, point)) in self.points.iter().enumerate() {
            cells.extend(
                point.learn.learners(&self.problems[*problem])?.into_iter().map(|learner| (place, learner)),
            );
        }
        let by_name: IndexMap<_, _> = cells.iter().map(|&(_, learner)| (&learner.name, learner)).collect();
        let learners = Vec::from_iter(by_name.into_values());
        let mut notes = IndexSet::new();
        for (_, point) in &self.points {
            notes.extend(point.learn.notes(&learners)?);
        }

        let prepare = |&(place, learner): &(usize, &LearnerEntry)| {
            let (problem, point) = &self.points[place];
            // The usual score depends on all the learners that are compared.
            let algo = learners.iter().map(|learner| learner.name.clone()).collect();
            let options = LearnOptions { algo, ..point.learn.clone() };
            let ready = Job::new(&solved[*problem], learner, &options, None)
                .and_then(|job| Ready::new(job, place, point, contents[*problem]));
            ready.map_err(|error| {
                let axes = options_read(&point.axes, learner, &options.registry);
                let setting = String::from_iter(
                    axes.iter().map(|(option, value)| format!(", {option} {}", value_text(value))),
                );
                error.within(format!("{}, {}{setting}", point.problem.source.problem, learner.name))
            })
        };
        // Collected twice, so that the error is always the first cell's.
        let ready: Vec<Result<Ready>> = cells.par_iter().map(prepare).collect();
        let mut ready = ready.into_iter().collect::<Result<Vec<_>>>()?;
        let mut seen = HashSet::new();
        ready.retain(|Ready { key, cell, .. }| seen.insert((*key, cell.info.problem.clone())));
        let listed = ready.iter().map(|ready| (ready.key, ready.cell.clone()));
        let manifest = Manifest::new(self.title.clone(), self.text.clone(), listed);
        manifest.write(folder)?;
        Ok((ready, manifest, notes.into_iter().collect()))
    }
}

impl<'a> Ready<'a> {
    /// `content` is the hash of its problem.
    fn new(job: Job<'a>, place: usize, point: &Point, content: u128) -> Result<Self> {
        let mut cell = Cell::new(&job, job.description()?)?;
        cell.axes = options_read(&point.axes, &job.entry, &job.options.registry);
        cell.options = options_read(&point.given, &job.entry, &job.options.registry);
        cell.options.insert("score".into(), cell.scoring.score.name().into());
        cell.content = format!("{content:032x}");
        Ok(Self { key: key::of_cell(&job, content, &cell)?, place, cell, job })
    }
}

/// Some options, less those that only other learners read.
fn options_read(options: &Values, learner: &LearnerEntry, registry: &Registry) -> Values {
    let is_read = |option: &str| match option {
        "alpha" => learner.takes_step_size,
        _ => learner.options.contains_key(option) || registry.readers(option).next().is_none(),
    };
    options.clone().into_iter().filter(|(option, _)| is_read(option)).collect()
}

/// Some seeds of one cell.
type Work<'a> = (&'a Ready<'a>, Range<u64>);

/// Makes runs, and hands them over as frames as they finish.
fn execute(work: &[Work], watch: Watch, keep: &(dyn Fn(&[u8]) -> Result<()> + Sync)) -> Result<()> {
    let progress = Progress::new(work.iter().map(|(ready, seeds)| (&ready.job.plan, seeds)), watch);
    let failure = OnceLock::new();
    let go_on = || if failure.get().is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
    let finished = work.iter().par_bridge().try_for_each(|(Ready { key, cell, job, .. }, seeds)| {
        let measures = job.options.measures_taken();
        let request = Request {
            seeds: seeds.clone(),
            keeps_below: cell
                .picture
                .as_ref()
                .map_or(0, |_| Cell::pictured_below(job.problem.problem, cell.seeds.start)),
            watcher: &|spent| progress.add(&job.plan, spent).map_continue(|()| go_on())?,
            recorder: &|records| {
                keep(&store::frame(*key, &measures, records)).unwrap_or_else(|error| _ = failure.set(error));
                go_on()
            },
        };
        job.run(request, None).map(drop)
    });
    failure.into_inner().map_or(finished, Err)
}

impl Shard {
    /// All the work.
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    /// Each cell's seeds are cut into even parts, which are dealt out in turn. It depends only on the experiment.
    fn share<'a, 'b>(self, ready: &'a [Ready<'b>]) -> impl Iterator<Item = (&'a Ready<'b>, Range<u64>)> {
        let parts = ready.iter().flat_map(move |ready| {
            let first = ready.cell.seeds.start;
            let seeds = ready.cell.seeds.end - ready.cell.seeds.start;
            let parts = seeds.div_ceil(LEAST_PART).min(self.count);
            (0..parts)
                .map(move |part| (ready, first + seeds * part / parts..first + seeds * (part + 1) / parts))
        });
        parts.skip(self.index as usize).step_by(self.count as usize)
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let read = text.split_once('/').and_then(|(index, count)| {
            Some(Self { index: index.trim().parse().ok()?, count: count.trim().parse().ok()? })
        });
        read.filter(|shard| shard.index < shard.count && shard.count <= 1_000_000)
            .ok_or("write I/N, with I from 0 to N − 1 and N at most a million")
    }
}
