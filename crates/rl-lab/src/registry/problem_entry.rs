use std::sync::Arc;

use rl_core::{Model, Schedule, Spec};

use crate::options::{configured, values_of};
use crate::{Configuration, Error, Folder, Options, Result, Sampled, Source, Values};

/// A problem in a [`Registry`](super::Registry): its name, its options with their defaults, and how it is built.
/// Its options are written after its name, as in `garnet:states=50,seed=1`.
#[derive(Clone)]
pub struct ProblemEntry {
    /// What it is called.
    pub name: String,
    /// What it is.
    pub about: String,
    /// Its options, with their defaults.
    pub options: Values,
    /// The discount that it has unless another is given.
    pub gamma: f64,
    /// The ε that learners explore with, if it has its own. They then do not restart.
    pub epsilon: Option<f64>,
    /// The step size of its tables, if it has its own.
    pub step_size: Option<Schedule>,
    /// The learners that it shows unless others are named.
    pub algos: Vec<String>,
    pub(super) alias: Option<&'static str>,
    build: Builder,
}

#[derive(Clone)]
enum Builder {
    Finite(Build<Source>),
    Sampled(Build<Sampled>),
}

type Build<T> = Arc<dyn Fn(&Named) -> Result<T> + Send + Sync>;

/// The options that were given, and where the files that they name are.
pub(super) struct Named<'a> {
    pub spec: Spec<'a>,
    pub given: Values,
    pub folder: &'a Folder,
}

impl ProblemEntry {
    /// A problem with a model. `defaults` holds its options.
    pub fn finite<C: Configuration>(
        name: &str,
        about: &str,
        gamma: f64,
        defaults: C,
        build: fn(&C) -> Result<Model>,
    ) -> Self {
        Self::of_source(name, about, gamma, defaults, move |options, _| Ok(build(options)?.into()))
    }

    /// A problem that can only be sampled.
    pub fn sampled<C: Configuration>(
        name: &str,
        about: &str,
        gamma: f64,
        defaults: C,
        build: fn(&C) -> Result<Sampled>,
    ) -> Self {
        let options = values_of(&defaults);
        let build = move |named: &Named| {
            let options = named.options(&defaults)?;
            Ok(Sampled { options: values_of(&options), ..build(&options)? })
        };
        Self::new(name, about, gamma, options, Builder::Sampled(Arc::new(build)))
    }

    /// Gives it an ε of its own.
    pub fn epsilon(self, epsilon: f64) -> Self {
        Self { epsilon: Some(epsilon), ..self }
    }

    /// Gives it a step size of its own, on a table.
    pub fn step_size(self, step_size: Schedule) -> Self {
        Self { step_size: Some(step_size), ..self }
    }

    /// Names the learners that it shows by default.
    pub fn algos(self, algos: &[&str]) -> Self {
        Self { algos: algos.iter().map(|&algo| algo.into()).collect(), ..self }
    }

    /// Its options and their defaults, as they are written after its name.
    pub fn options_text(&self) -> String {
        let options =
            self.options.iter().map(|(name, value)| format!("{name}={}", super::default_text(value)));
        Vec::from_iter(options).join(",")
    }

    /// Whether it has a table of transitions, and so an exact answer.
    pub fn has_model(&self) -> bool {
        matches!(self.build, Builder::Finite(_))
    }

    /// With its default options, the problem if it has no model.
    pub fn as_sampled(&self) -> Option<Result<Sampled>> {
        self.build_sampled(&self.name)
    }

    /// The learners that a problem shows unless it names its own.
    pub(crate) fn usual_algos() -> Vec<String> {
        vec!["q-learning".into(), "auto".into()]
    }

    pub(super) fn of_source<C: Configuration>(
        name: &str,
        about: &str,
        gamma: f64,
        defaults: C,
        build: impl Fn(&C, &Named) -> Result<Source> + Send + Sync + 'static,
    ) -> Self {
        let options = values_of(&defaults);
        let build = move |named: &Named| build(&named.options(&defaults)?, named);
        Self::new(name, about, gamma, options, Builder::Finite(Arc::new(build)))
    }

    fn new(name: &str, about: &str, gamma: f64, options: Values, build: Builder) -> Self {
        let algos = Self::usual_algos();
        Self {
            name: name.into(),
            about: about.into(),
            options,
            gamma,
            epsilon: None,
            step_size: None,
            algos,
            alias: None,
            build,
        }
    }

    pub(crate) fn build_finite(&self, text: &str, folder: &Folder) -> Result<Source> {
        match &self.build {
            Builder::Finite(build) => build(&self.named(text, folder)?),
            Builder::Sampled(_) => Err(Error::Input(format!(
                "{} has no table of transitions; it can be learned, or collected from",
                self.name
            ))),
        }
    }

    pub(crate) fn build_sampled(&self, text: &str) -> Option<Result<Sampled>> {
        let Builder::Sampled(build) = &self.build else { return None };
        Some(self.named(text, &Folder::default()).and_then(|named| build(&named)))
    }

    fn named<'a>(&self, text: &'a str, folder: &'a Folder) -> Result<Named<'a>> {
        let spec = Spec::parse(text)?;
        let mut options = Options::from_iter(spec.options().map(|(name, value)| (name, value.into())));
        let given =
            self.options.keys().filter_map(|name| Some((name.clone(), options.take_one(name)?))).collect();
        options.finish().map_err(|error| error.within(text))?;
        Ok(Named { spec, given, folder })
    }
}

impl Named<'_> {
    fn options<C: Configuration>(&self, defaults: &C) -> Result<C> {
        configured(defaults, &self.given).map_err(|error| match error {
            Error::BadOption { option, value, reason } => {
                self.spec.error(format_args!("{option} cannot be `{value}` ({reason})")).into()
            }
            other => other,
        })
    }
}
