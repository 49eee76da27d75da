//! What every part of qstar shares: models, environments, operators, policies and learners.
//!
//! ```
//! use rl_core::{Environment, ModelBuilder, Outcome, Stream};
//!
//! // One state, one action: a coin pays 1 and goes on, or ends the game.
//! let mut coin = ModelBuilder::new();
//! coin.add(0, 0, Outcome::to(0).with_probability(0.5).with_reward(1.0));
//! coin.add(0, 0, Outcome::to(0).with_probability(0.5).ending());
//! let coin = coin.build()?;
//!
//! let (mut game, mut rng) = (coin.simulator()?, Stream::new(7));
//! game.reset(&mut rng);
//! let step = game.step(0, &mut rng);
//! assert_eq!(step.terminated, step.reward == 0.0);
//! # Ok::<(), rl_core::Error>(())
//! ```

mod action_sets;
mod batch;
mod block;

mod divergence;
mod empirical;
mod environment;
mod error;
mod labels;
pub mod lanes;
mod learner;
mod log;
mod model;
mod number;
mod operator;
mod plan;
mod policy;
mod policy_table;
mod q_table;

mod run;

mod schedule;
mod simulator;
mod spec;
mod stream;

pub use action_sets::ActionSets;
pub use batch::Batch;
pub use block::{Block, GreedyPolicy, Observer, Snapshot, ValueFunction};
pub use divergence::Divergence;
pub use empirical::{EmpiricalModel, Successor, Successors};
pub use environment::{Ending, Environment, Live, Observation, Step, Transition};
pub use error::{Error, Result};
pub use labels::Labels;
pub use lanes::Physics;
pub use learner::{Agent, Counted, Learner};
pub use log::{Log, Logged};
#[doc(hidden)]
pub use model::{Dynamics, TERMINATED};
pub use model::{Explored, MAX_SIZE, Model, ModelBuilder, Outcome};
pub use number::{Discount, Probability, compensated_sum};
pub use operator::{Operator, Projection, Target};
pub use plan::{Budget, Plan, Tally};
pub use policy::Policy;
pub use policy_table::PolicyTable;
pub use q_table::QTable;

pub use run::{Run, train};

pub use schedule::{Clock, Schedule};
pub use simulator::Simulator;
#[doc(hidden)]
pub use spec::Spec;
pub use stream::Stream;
