//! `scenarios SEED BOUND [NAME...]` runs each scenario under many schedules, and stops at the first that fails.
//!
//! The bound is the number of schedules for shuttle, and of preemptions in one schedule for loom.

#![cfg_attr(feature = "loom", allow(dead_code, reason = "loom's scenarios use only part of the program"))]

mod array;
mod bodies;
#[cfg(not(feature = "loom"))]
mod cancellation;
#[cfg(not(feature = "loom"))]
mod gate;
mod gpu;
#[cfg(not(feature = "loom"))]
mod interleavings;
#[cfg(not(feature = "loom"))]
mod jobs;
mod lease;
mod op;
#[cfg(feature = "loom")]
mod orderings;
mod program;

#[cfg(not(feature = "loom"))]
use interleavings::SCENARIOS;
#[cfg(feature = "loom")]
use orderings::SCENARIOS;

pub type Scenario = (&'static str, fn());

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [seed, bound, names @ ..] = &arguments[..] else { panic!("usage: scenarios SEED BOUND [NAME...]") };
    let (seed, bound) = (seed.parse().expect("a seed"), bound.parse().expect("a bound"));
    let find = |name: &String| SCENARIOS.iter().find(|it| it.0 == name).unwrap_or_else(|| panic!("no scenario {name}"));
    let chosen: Vec<_> = if names.is_empty() { SCENARIOS.iter().collect() } else { names.iter().map(find).collect() };
    // The engine would catch the panic of an assertion in a job or a callback, so none is left to unwind. The hook is
    // set only once, since loom wraps it to hide the panics that end its coroutines.
    std::panic::set_hook(Box::new(move |panic| {
        println!("FAILED with seed {seed} and bound {bound}: {panic}");
        std::process::exit(1);
    }));
    for &(name, scenario) in chosen {
        print!("{name}: ");
        println!("{} schedules", belay_checker::explore(scenario, seed, bound));
    }
}
