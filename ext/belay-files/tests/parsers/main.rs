//! Seeded properties of every parser: what is written reads back, and what is damaged is refused cheaply.

mod allocations;
mod arrow;
mod damage;
mod exercise;
mod foreign;
mod handles;
mod records;
mod round_trips;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(0x112), failure_persistence: None, ..Config::default() }
}
