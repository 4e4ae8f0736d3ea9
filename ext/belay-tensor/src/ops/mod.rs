//! The operations, by family.

mod copy;
pub mod create;
pub mod elementwise;
pub mod join;
pub mod network;
pub mod pad;
pub mod product;
pub mod quantile;
pub mod random;
pub mod rearrange;
pub mod reduce;
pub mod select;
pub mod statistics;
pub mod view;
