//! The built-in problems that have a model.

use rl_core::{Model, Probability, Schedule};
use rl_envs::{Baird, Gambler, Garnet, Gridworld, Inventory, Lake};
use serde::{Deserialize, Serialize};

use super::ProblemEntry as Entry;
use super::learners::configurations;
use super::problem_entry::Named;
use crate::{Error, Result, Source};

/// The least that a solved model takes.
const BYTES_PER_TRANSITION: f64 = 16.0;

configurations! {
    Cliff { slip: f64 = 0.0 }
    Walk { states: usize = 5, left: f64 = 0.0 }
    Bets { actions: usize = 10 }
    Room { width: usize = 10, height: usize = 10, slip: f64 = 0.0, map: Option<String> = None }
    Random { states: usize = 100, actions: usize = 4, branching: usize = 4, seed: u64 = 0 }
    Stakes { goal: usize = 100, p: f64 = 0.4, zero_stake: bool = false }
    Ice { size: usize = 4, slippery: bool = true }
    Forest { states: usize = 3, fire: f64 = 0.1 }
    Shop {
        capacity: usize = 3,
        customers: usize = 2,
        price: f64 = 8.0,
        unit_cost: f64 = 2.0,
        order_cost: f64 = 4.0,
        holding_cost: f64 = 1.0
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Chain {
    states: usize,
}

#[rustfmt::skip]
pub(super) fn built_in() -> Vec<Entry> {
    vec![
        Entry::of_source("cliff", "Cliff walking (Sutton and Barto, Example 6.6)", 1.0, Cliff::default(),
            |options, _| grid(rl_envs::cliff().with_slip(options.slip)?))
            .textbook(&["q-learning", "sarsa"]),
        Entry::of_source("windy", "The windy gridworld (Example 6.5)", 1.0, (), |_, _| grid(rl_envs::windy_grid()))
            .textbook(&["sarsa"]),
        Entry::finite("maximisation-bias", "Noisy bets that lure a maximum (Example 6.7)", 1.0, Bets::default(),
            |options| Ok(rl_envs::maximisation_bias(options.actions)?))
            .textbook(&["q-learning", "double-q"]),
        Entry::finite("noisy-grid", "Van Hasselt's 3 × 3 grid with noisy rewards", 0.95, (), |_| Ok(rl_envs::noisy_grid()?))
            .textbook(&["q-learning", "double-q"]),
        Entry::of_source("gridworld-4x4", "A grid that ends in two corners (Example 4.1)", 1.0, (),
            |_, _| grid(rl_envs::corner_grid())),
        Entry::finite("gridworld-5x5", "A grid with two jumps (Example 3.5)", 0.9, (), |_| Ok(rl_envs::jump_grid()?)),
        Entry::of_source("grid", "An empty room, or the map in a text file", 0.99, Room::default(), room),
        Entry::of_source("garnet", "A random MDP", 0.95, Random::default(), garnet),
        Entry::finite("random-walk", "A walk with one action (Examples 6.2 and 7.1)", 1.0, Walk::default(),
            |options| Ok(rl_envs::random_walk_paying(states(options.states, 2)?, options.left)?)),
        Entry::finite("gambler", "The gambler's problem (Example 4.3)", 1.0, Stakes::default(), gambler),
        Entry::finite("car-rental", "Jack's car rental (Example 4.2)", 0.9, (), |_| Ok(rl_envs::car_rental()?)),
        Entry::finite("blackjack", "Blackjack (Example 5.1)", 1.0, (), |_| Ok(rl_envs::blackjack()?)),
        Entry::of_source("frozen-lake", "Gymnasium's FrozenLake, of size 4 or 8", 0.99, Ice::default(), frozen_lake),
        Entry::finite("taxi", "Gymnasium's Taxi", 0.99, (), |_| Ok(rl_envs::taxi()?)),
        Entry::finite("riverswim", "A prize upstream, which is hard to find", 0.95, Chain { states: 6 },
            |options| Ok(rl_envs::river_swim(states(options.states, 4)?)?)),
        Entry::finite("chain-walk", "Lagoudakis and Parr's chain", 0.9, Chain { states: 20 },
            |options| Ok(rl_envs::chain_walk(states(options.states, 4)?)?)),
        Entry::of_source("baird", "Baird's star, with the features on which TD diverges (section 11.2)", 0.99, (), baird)
            .textbook(&["td", "q-learning", "greedy-gq"]),
        Entry::finite("forest", "MDPtoolbox's forest: wait or cut", 0.9, Forest::default(),
            |options| Ok(rl_envs::forest(states(options.states, 3)?, Probability::new(options.fire)?)?)),
        Entry::finite("inventory", "Puterman's shop: how much to order", 0.9, Shop::default(), inventory),
    ]
}

impl Entry {
    /// An example that is about some learners. They explore at Sutton and Barto's ε, with no restarts. Its episodes
    /// are short and its exploring is costly, so a step size that falls early suits it better than the usual one.
    fn textbook(self, algos: &[&str]) -> Self {
        self.epsilon(0.1).step_size(Schedule::FORGETFUL_MEAN).algos(algos)
    }
}

fn grid(world: Gridworld) -> Result<Source> {
    Ok(Source { grid: Some(world.clone()), ..world.model()?.into() })
}

fn room(options: &Room, Named { spec, given, folder }: &Named) -> Result<Source> {
    let world = match &options.map {
        Some(_) if given.contains_key("width") || given.contains_key("height") => {
            return Err(spec.error("a map has its own size").into());
        }
        Some(map) => Gridworld::parse(&rl_io::read_text(folder.input(map).name(), 256)?)
            .map_err(|error| Error::from(error).within(map))?,
        None => {
            require_room(&[options.width, options.height, 8])?;
            rl_envs::open_grid(options.width, options.height)?
        }
    };
    // A map may have a slip of its own.
    grid(if given.contains_key("slip") { world.with_slip(options.slip)? } else { world })
}

fn garnet(&Random { states, actions, branching, seed }: &Random, named: &Named) -> Result<Source> {
    let branching = if named.given.contains_key("branching") { branching } else { branching.min(states) };
    require_room(&[states, actions, branching.min(states)])?;
    Ok(Garnet { states, actions, branching, seed }.model()?.into())
}

fn gambler(&Stakes { goal, p, zero_stake }: &Stakes) -> Result<Model> {
    let heads = Probability::new(p)?;
    require_room(&[goal, goal / 2])?;
    Ok(Gambler { goal, heads, may_stake_nothing: zero_stake }.model()?)
}

fn frozen_lake(options: &Ice, named: &Named) -> Result<Source> {
    let lake = match options.size {
        4 => Lake::FourByFour,
        8 => Lake::EightByEight,
        _ => return Err(named.spec.error("size must be 4 or 8").into()),
    };
    Ok(rl_envs::frozen_lake(lake, options.slippery)?.into())
}

fn baird(_: &(), _: &Named) -> Result<Source> {
    let star = Baird::new()?;
    let model = star.model.clone();
    Ok(Source { example: Some(star), ..model.into() })
}

fn inventory(
    &Shop { capacity, customers, price, unit_cost, order_cost, holding_cost }: &Shop,
) -> Result<Model> {
    Ok(Inventory { capacity, customers, price, unit_cost, order_cost, holding_cost }.model()?)
}

/// The number of states, if there is room for so many transitions in each.
fn states(states: usize, transitions: usize) -> Result<usize> {
    require_room(&[states, transitions]).map(|()| states)
}

/// Refuses a model that memory cannot hold, whose number of transitions is about the product of some sizes.
fn require_room(sizes: &[usize]) -> Result<()> {
    let transitions: f64 = sizes.iter().map(|&size| size as f64).product();
    if transitions > rl_core::MAX_SIZE as f64 {
        return Err(rl_core::Error::TooLarge("transitions").into());
    }
    let what = format_args!("a model of about {transitions:.1e} transitions");
    Ok(rl_io::require_memory(BYTES_PER_TRANSITION * transitions, what)?)
}
