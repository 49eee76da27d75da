use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, Args};
use rl_lab::{AnyProblem, Checkpoints, LearnOptions, LearnerOption, Mean, Problem, ProblemOptions, Registry};

use super::report::Exports;
use crate::output::{Console, Outputs, command_line, save};
use crate::{Failure, html, summary};

#[derive(Args)]
pub struct Command {
    #[command(flatten)]
    problem: ProblemOptions,

    #[command(flatten)]
    options: LearnOptions,

    /// Write the mean Q table over seeds, for one learner; on a continuous problem, the mean function
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,

    /// Write the greedy policy of that mean table
    #[arg(long, value_name = "FILE")]
    policy_out: Option<PathBuf>,

    /// Write each run's last table, a row for each seed and pair
    #[arg(long, value_name = "FILE")]
    run_tables: Option<PathBuf>,

    #[command(flatten)]
    exports: Exports,

    /// Write a report as one HTML file
    #[arg(long, value_name = "FILE.html", help_heading = None)]
    report: Option<PathBuf>,
}

/// The options that only some learners read.
pub fn own_arguments(registry: &Registry) -> impl Iterator<Item = Arg> {
    registry.learner_options().into_iter().map(|LearnerOption { name, help, is_flag, .. }| {
        let argument = Arg::new(&name).long(&name).help(help).help_heading("For some learners");
        let argument = argument.aliases(name.contains("ised").then(|| name.replace("ised", "ized")));
        match is_flag {
            true => argument.action(ArgAction::Set).num_args(0).default_missing_value("true"),
            false => argument.value_name(name.to_uppercase()).allow_negative_numbers(true),
        }
    })
}

impl Command {
    pub fn run(mut self, console: Console, registry: &Registry, matches: &ArgMatches) -> Result<(), Failure> {
        let given = |option: LearnerOption| {
            matches.get_one::<String>(&option.name).map(|value| (option.name, value.as_str().into()))
        };
        self.options.own = registry.learner_options().into_iter().filter_map(given).collect();
        self.options.registry = registry.clone();
        self.problem.source.registry = registry.clone();
        let problem = self.problem.subject()?;
        let options = &mut self.options;
        let mut outputs = Outputs::beside(self.problem.source.names().chain(options.names()));
        outputs
            .file(&self.out, if options.learns_a_table(&problem) { "csv" } else { "json" })?
            .tables([&self.policy_out, &self.run_tables])?;
        options.keeps_run_tables = self.run_tables.is_some();
        self.exports.check(outputs.file(&self.report, "html")?)?;
        let writes_tables = self.out.is_some() || self.policy_out.is_some();
        if writes_tables && options.algo.len() > 1 {
            return Err(Failure::usage(
                "--out and --policy-out hold one learner's table; name only one with --algo",
            ));
        } else if self.policy_out.is_some() && !options.learns_a_table(&problem) {
            return Err(Failure::usage(
                "a continuous problem has no table of a policy; --out writes its function",
            ));
        } else if writes_tables {
            options.algo = vec![options.learners(&problem)?[0].name.clone()];
        }
        let draws_curves =
            self.exports.curves.is_some() || self.exports.figures.is_some() || self.report.is_some();
        options.checkpoints = options.checkpoints.take().or(draws_curves.then_some(Checkpoints::CURVE));

        let draws_paths = !console.wants_json && problem.finite().and_then(Problem::small_grid).is_some();
        let learned = console
            .watching(|watch| rl_lab::learn(&problem, options, writes_tables || draws_paths, watch))?;
        self.exports.save(&learned.findings, &self.report, || html::learned(&learned, &command_line()))?;
        save(&self.run_tables, |file| learned.findings.write_run_tables(file, &problem.labels()))?;
        if writes_tables {
            self.save_values(&problem, &learned.findings.results[0].mean)?;
        }
        console.show(&learned, || summary::learned(&learned, problem.finite()))
    }

    fn save_values(&self, problem: &AnyProblem, mean: &Mean) -> Result<(), Failure> {
        let q = match (&mean.q, &mean.function) {
            (Some(q), _) => q,
            (_, Some(function)) => return save(&self.out, |file| function.write(file)),
            _ => {
                return Err(
                    rl_lab::Error::Input("every run diverged, so there is nothing to write".into()).into()
                );
            }
        };
        let pairs = &(q.action_sets(), problem.labels());
        save(&self.out, |file| rl_io::write_q_table(file, pairs, q))?;
        match &mean.policy {
            Some(policy) => save(&self.policy_out, |file| rl_io::write_policy(file, pairs, policy)),
            None if self.policy_out.is_some() => {
                Err(Failure::usage("state values have no greedy policy for --policy-out"))
            }
            None => Ok(()),
        }
    }
}
