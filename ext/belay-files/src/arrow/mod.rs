//! Arrow's C stream interface, in both directions.

mod abi;
mod batch;
mod column;
mod export;
mod import;
mod schema;

pub use abi::ArrowArrayStream;
pub use column::Column;
pub use export::export;
pub use import::Import;
