//! The best setting of each learner, and the differences between learners.

use rl_eval::{Interval, Measure};
use serde::Serialize;

use super::LearnerResult;

/// The chance that any difference at all is established, when there is none.
const LEVEL: f64 = 0.05;

/// Results, and how they compare.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Findings {
    /// One for each learner and setting.
    pub results: Vec<LearnerResult>,
    /// For each question in turn, each learner's best setting, from the best learner down.
    pub best: Vec<Best>,
    /// Each two of those that answer one question.
    pub differences: Vec<Difference>,
}

/// One learner's best setting.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Best {
    /// The problem, and the axes that change what is asked.
    pub question: String,
    /// The learner and its setting.
    pub setting: String,
    /// Its place in `results`.
    pub result: usize,
    /// How many settings it was chosen from.
    pub candidates: usize,
    /// The measure that it is judged by.
    pub measure: Measure,
    /// That measure, on seeds that had no part in choosing any setting.
    pub score: Option<Interval>,
    /// Whether some seeds were held out for that. With only one, none can be.
    pub is_held_out: bool,
    /// The number of those seeds.
    pub seeds: usize,
    /// How many of them have no score, because they diverged or were stuck, or it was undefined.
    pub left_out: usize,
}

/// The score of a better learner less that of a worse, seed by seed.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// The two, as places in `results`.
    pub results: [usize; 2],
    /// The mean difference.
    pub difference: Option<Interval>,
    /// The number of seeds for which both have a score.
    pub seeds: usize,
    /// The p-value of a paired t-test, adjusted by Holm's method for all the differences of its findings.
    pub p_value: Option<f64>,
    /// Whether that is below 0.05.
    pub is_established: bool,
}

impl Findings {
    pub(crate) fn of(results: Vec<LearnerResult>) -> Self {
        let mut best = Vec::new();
        let mut differences = Vec::new();
        for (question, places) in grouped(0..results.len(), |place| results[place].question()) {
            let learners = grouped(places.iter().copied(), |place| results[place].description.algo.clone());
            let can_hold_out = places
                .iter()
                .all(|&place| results[place].cell.seeds.end - results[place].cell.seeds.start > 1);
            let judge = Judge::new(&results, &places, learners.len() < places.len() && can_hold_out);
            let mut chosen = Vec::from_iter(learners.iter().map(|(_, places)| judge.best(&question, places)));
            chosen.sort_by(|a, b| {
                judge
                    .rank(a.left_out, a.seeds, a.score)
                    .partial_cmp(&judge.rank(b.left_out, b.seeds, b.score))
                    .expect("scores are not NaN")
            });
            for (place, better) in chosen.iter().enumerate() {
                differences.extend(
                    chosen[place + 1..].iter().map(|worse| judge.difference([better.result, worse.result])),
                );
            }
            best.append(&mut chosen);
        }
        rl_eval::holm(&mut Vec::from_iter(
            differences.iter_mut().filter_map(|gap: &mut Difference| gap.p_value.as_mut()),
        ));
        for difference in &mut differences {
            difference.is_established = difference.p_value.is_some_and(|p_value| p_value < LEVEL);
        }
        Self { results, best, differences }
    }

    /// The best settings for each question.
    pub fn by_question(&self) -> impl Iterator<Item = &[Best]> {
        self.best.chunk_by(|a, b| a.question == b.question)
    }

    /// The difference between two results, if they were compared.
    pub fn difference(&self, better: &Best, worse: &Best) -> Option<&Difference> {
        self.differences.iter().find(|difference| difference.results == [better.result, worse.result])
    }
}

/// Indices, grouped by a key in order of its first appearance.
fn grouped(places: impl Iterator<Item = usize>, key: impl Fn(usize) -> String) -> Vec<(String, Vec<usize>)> {
    let mut groups = indexmap::IndexMap::<_, Vec<_>>::new();
    places.for_each(|place| groups.entry(key(place)).or_default().push(place));
    groups.into_iter().collect()
}

/// Compares the results of one question.
struct Judge<'a> {
    results: &'a [LearnerResult],
    measure: Measure,
    direction: f64,
    /// Whether some learner has settings to choose from. Even seeds then choose, and odd ones score.
    chooses: bool,
}

impl<'a> Judge<'a> {
    fn new(results: &'a [LearnerResult], places: &[usize], chooses: bool) -> Self {
        let scoring = results[places[0]].cell.scoring;
        Self {
            results,
            measure: scoring.score,
            direction: scoring.objective.direction(scoring.score),
            chooses,
        }
    }

    /// The seed and score of each run that chooses, or of each that scores.
    fn scores(&self, place: usize, is_choosing: bool) -> impl Iterator<Item = (u64, Option<f64>)> + Clone {
        let runs = &self.results[place].runs;
        let measure = self.measure;
        let chooses = self.chooses;
        let scores = runs.seeds().iter().enumerate().map(move |(run, &seed)| (seed, runs.get(measure, run)));
        scores.filter(move |(seed, _)| !chooses || seed.is_multiple_of(2) == is_choosing)
    }

    /// The runs without a score, and the mean of the others.
    fn judge(&self, place: usize, is_choosing: bool) -> (usize, Option<Interval>) {
        let scores = self.scores(place, is_choosing).map(|(_, score)| score);
        (scores.clone().filter(Option::is_none).count(), Interval::of(scores.flatten()))
    }

    /// Least is best. A run without a score is worse than any with one.
    fn rank(&self, left_out: usize, runs: usize, score: Option<Interval>) -> (bool, f64, f64) {
        (
            score.is_none(),
            left_out as f64 / runs.max(1) as f64,
            score.map_or(0.0, |score| -self.direction * score.mean),
        )
    }

    fn best(&self, question: &str, places: &[usize]) -> Best {
        let ranked =
            places.iter().map(|&place| (place, self.judge(place, true))).map(|(place, (left_out, score))| {
                (place, self.rank(left_out, self.scores(place, true).count(), score))
            });
        let result = ranked
            .reduce(|best, other| if other.1 < best.1 { other } else { best })
            .map_or(places[0], |(place, _)| place);
        let (left_out, score) = self.judge(result, false);
        let seeds = self.scores(result, false).count();
        let setting = self.results[result].setting();
        Best {
            question: question.into(),
            setting,
            result,
            candidates: places.len(),
            measure: self.measure,
            score,
            is_held_out: self.chooses,
            seeds,
            left_out,
        }
    }

    fn difference(&self, results: [usize; 2]) -> Difference {
        let other = &self.results[results[1]].runs;
        let paired = |(seed, score): (u64, Option<f64>)| {
            Some(score? - other.get(self.measure, other.seeds().binary_search(&seed).ok()?)?)
        };
        let gaps = self.scores(results[0], false).filter_map(paired);
        Difference {
            results,
            difference: Interval::of(gaps.clone()),
            seeds: gaps.clone().count(),
            p_value: rl_eval::p_value(gaps),
            is_established: false,
        }
    }
}
