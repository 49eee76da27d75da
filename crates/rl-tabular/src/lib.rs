//! Learners that keep Q in a table. To write your own, see [`Rule`].
//!
//! ```
//! use rl_core::{Discount, Learner, Plan, Policy, train};
//! use rl_tabular::{QLearning, Settings};
//!
//! let cliff = rl_envs::cliff().model()?;
//! let settings = Settings::new(Discount::ONE).step_size(0.5).behaviour(Policy::epsilon_greedy(0.1));
//! let mut learner = QLearning::new(cliff.action_sets(), settings)?;
//! train(&mut learner, &mut cliff.simulator()?, Plan::episodes(1_000), 0)?;
//! assert_eq!(learner.q().state_value(36).round(), -13.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod double_q;
mod dyna_q;
mod engine;
mod episode;
mod expected_sarsa;
mod generalised_q;
mod lambda_return;
mod maxmin_q;
mod monte_carlo;
mod n_step;
mod off_policy_traces;
mod prediction;
mod q_learning;
mod replay;
mod sarsa;
mod sarsa_lambda;
mod settings;
mod speedy_q;
mod table;
mod traces;
mod ucb;
mod variance_reduced;
mod window;

pub use double_q::DoubleQ;
pub use dyna_q::DynaQ;
pub use engine::{Entries, Memory, Rule, State, StepDiscount, Tables, Tabular, TabularStep};
pub use expected_sarsa::ExpectedSarsa;
pub use generalised_q::GeneralisedQ;
pub use maxmin_q::MaxminQ;
pub use monte_carlo::{MonteCarlo, Sampling, Visits};
pub use n_step::{NStepSarsa, NaiveNStepQ};
pub use off_policy_traces::OffPolicyTraces;
pub use prediction::Prediction;
pub use q_learning::QLearning;
pub use replay::{QReplay, Replay};
pub use sarsa::Sarsa;
pub use sarsa_lambda::SarsaLambda;
pub use settings::Settings;
pub use speedy_q::SpeedyQ;
pub use traces::{TraceKind, Traces};
pub use ucb::UcbQ;
pub use variance_reduced::VarianceReducedQ;

/// The number of a rule's first table.
pub const Q: usize = 0;
