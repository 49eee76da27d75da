//! Problems to learn and solve, each with its exact [`Model`](rl_core::Model) if it is finite.
//!
//! ```
//! let world = rl_envs::Gridworld::parse("S..#\n.#.G")?.with_slip(0.2)?;
//! let model = world.model()?;
//! assert_eq!((model.states(), model.actions()), (8, 4));
//! # Ok::<(), rl_envs::Error>(())
//! ```

mod baird;
mod blackjack;
mod car_rental;
mod cart_pole;
mod chains;
mod distributions;
mod error;
mod garnet;
mod gridworld;
mod gymnasium;
mod inventory;
mod maps;
mod maximisation_bias;
mod mountain_car;
mod textbook;

pub use baird::Baird;
pub use blackjack::blackjack;
pub use car_rental::car_rental;
pub use cart_pole::CartPole;
pub use chains::{chain_walk, forest, river_swim};
pub use error::{Error, Result};
pub use garnet::Garnet;
pub use gridworld::{GridCell, Gridworld, Terrain};
pub use gymnasium::{Lake, frozen_lake, taxi};
pub use inventory::Inventory;
pub use maps::{cliff, corner_grid, open_grid, windy_grid};
pub use maximisation_bias::maximisation_bias;
pub use mountain_car::MountainCar;
pub use textbook::{Gambler, jump_grid, noisy_grid, random_walk, random_walk_paying};
