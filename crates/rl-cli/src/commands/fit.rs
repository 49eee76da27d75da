use std::path::PathBuf;

use clap::Args;
use rl_lab::{FitOptions, LogOptions, Product};

use crate::output::{Console, Outputs, command_line, save, save_report};
use crate::{Failure, html, summary};

#[derive(Args)]
pub struct Command {
    #[command(flatten)]
    log: LogOptions,

    #[command(flatten)]
    options: FitOptions,

    /// Write the Q table, with each value's count of rows; for numeric observations, the function as JSON
    #[arg(long, value_name = "FILE", help_heading = None)]
    out: Option<PathBuf>,

    /// Write the policy
    #[arg(long, value_name = "FILE", help_heading = None)]
    policy_out: Option<PathBuf>,

    /// Write a report as one HTML file
    #[arg(long, value_name = "FILE.html", help_heading = None)]
    report: Option<PathBuf>,
}

impl Command {
    pub fn run(self, console: Console) -> Result<(), Failure> {
        let check = |format: &str| {
            let inputs = self.log.files().chain(self.options.features.iter().map(PathBuf::from));
            Outputs::beside(inputs)
                .file(&self.out, format)?
                .tables([&self.policy_out])?
                .file(&self.report, "html")
                .map(drop)
        };
        // The log decides which of the two is written.
        check(if self.out.as_ref().is_some_and(|path| rl_io::has_extension(path, "json")) {
            "json"
        } else {
            "csv"
        })?;
        let fitted = console.watching(|watch| rl_lab::fit(&self.log, &self.options, watch))?;
        match &fitted.product {
            Product::Tables(tables) => {
                check("csv")?;
                let values = |_, _, pair: usize| {
                    Some([tables.q.values()[pair], tables.counts[pair]]).filter(|[q, _]| !q.is_nan())
                };
                save(&self.out, |file| rl_io::write_pair_values(file, &tables.log, ["q", "count"], values))?;
                save(&self.policy_out, |file| rl_io::write_policy(file, &tables.log, &tables.policy))?;
            }
            Product::Function(_) if self.policy_out.is_some() => {
                return Err(Failure::usage(
                    "numeric observations have no table of a policy; --out writes the function, for `predict`",
                ));
            }
            Product::Function(function) => {
                check("json").and_then(|()| save(&self.out, |file| function.write(file)))?
            }
        }
        save_report(&self.report, || html::fitted(&fitted, &command_line()))?;
        console.show(&fitted, || summary::fitted(&fitted))
    }
}
