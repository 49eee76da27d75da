//! Where results go.

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rl_lab::Watch;
use rl_report::html::Report;
use serde::Serialize;

use crate::Failure;

/// Standard output, for people or for programs.
#[derive(Clone, Copy)]
pub struct Console {
    pub wants_json: bool,
}

impl Console {
    /// Prints a result as JSON, or else its summary.
    pub fn show(self, result: &impl Serialize, summary: impl FnOnce() -> String) -> Result<(), Failure> {
        let text = if self.wants_json {
            serde_json::to_string_pretty(result).map_err(io::Error::from)?
        } else {
            printable(&summary())
        };
        Ok(writeln!(io::stdout(), "{}", text.trim_end())?)
    }

    /// Does some work, which tells a bar the share of it that is done.
    pub fn watching<T>(self, work: impl FnOnce(Watch) -> T) -> T {
        let bar = self.progress(1000);
        work(&|share| {
            bar.set_position((1000.0 * share) as u64);
            ControlFlow::Continue(())
        })
    }

    /// A bar on standard error, if that is a terminal. It is cleared when dropped.
    pub fn progress(self, length: u64) -> ProgressBar {
        if self.wants_json {
            return ProgressBar::hidden();
        }
        let style = ProgressStyle::with_template("{bar:40} {percent}%, {eta} left")
            .expect("the template is well formed");
        ProgressBar::new(length).with_style(style).with_finish(ProgressFinish::AndClear)
    }
}

/// A label may hold anything, and a terminal would obey its control characters.
pub fn printable(text: &str) -> String {
    text.replace(|letter: char| letter.is_control() && letter != '\n', "\u{fffd}")
}

/// Refuses, before any work, an output that cannot be written or that would replace an input or another output.
pub struct Outputs {
    taken: Vec<PathBuf>,
}

impl Outputs {
    /// Inputs that are not files are passed over.
    pub fn beside(inputs: impl IntoIterator<Item: AsRef<Path>>) -> Self {
        Self {
            taken: inputs
                .into_iter()
                .filter_map(|input| rl_io::Input::from(input.as_ref()).name().canonicalize().ok())
                .collect(),
        }
    }

    pub fn tables<'a>(
        &mut self,
        paths: impl IntoIterator<Item = &'a Option<PathBuf>>,
    ) -> Result<&mut Self, Failure> {
        paths.into_iter().try_fold(self, |outputs, path| outputs.file(path, "csv"))
    }

    /// An output in the format that has an extension.
    pub fn file(&mut self, path: &Option<PathBuf>, format: &str) -> Result<&mut Self, Failure> {
        let Some(path) = path else { return Ok(self) };
        let misleading = ["npy", "npz", "xlsx", "parquet", "json", "csv", "tsv", "html"]
            .into_iter()
            .filter(|&other| other != format);
        if misleading.into_iter().any(|extension| rl_io::has_extension(path, extension)) {
            let path = path.display();
            let name = format.to_uppercase();
            return Err(Failure::usage(format!(
                "{path} would hold {name}; name it .{format} or .{format}.gz"
            )));
        }
        rl_io::check_writable(path)?;
        let place = path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or(path.clone());
        if self.taken.contains(&place) && (place.is_file() || !place.exists()) {
            return Err(Failure::usage(format!(
                "{} is already an input or an output; choose another name",
                path.display()
            )));
        }
        self.taken.push(place);
        Ok(self)
    }
}

/// Writes a file, if one was asked for.
pub fn save(
    path: &Option<PathBuf>,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Failure> {
    Ok(path.as_ref().map_or(Ok(()), |path| rl_io::write_file(path, fill))?)
}

/// Writes a report, if one was asked for.
pub fn save_report(path: &Option<PathBuf>, report: impl FnOnce() -> Report) -> Result<(), Failure> {
    save(path, |file| file.write_all(report().html.as_bytes()))
}

/// The command that is running, as a shell would take it.
pub fn command_line() -> String {
    let arguments =
        Vec::from_iter(std::env::args_os().skip(1).map(|argument| argument.display().to_string()));
    format!("qstar {}", shlex::try_join(arguments.iter().map(String::as_str)).unwrap_or_default())
}
