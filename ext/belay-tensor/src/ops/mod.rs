//! The operations, by family.

mod assign;
pub mod complex;
pub mod create;
pub mod elementwise;
pub mod index;
pub mod join;
pub mod linalg;
pub mod network;
pub mod optimizer;
pub mod order;
pub mod pad;
pub mod product;
pub mod quantile;
pub mod random;
pub mod rearrange;
mod recent_means;
pub mod reduce;
pub mod round;
pub mod scan;
pub mod select;
pub mod statistics;
pub mod view;
