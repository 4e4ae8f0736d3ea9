//! Reading and writing CSV and Parquet. Nothing here knows Ruby, the engine or array memory.
//!
//! Reading has two steps. [`survey`] counts the rows and gives each column a type. Only then does the caller allocate,
//! and [`Table::fill`] or [`Chunks::fill`] decodes the values.
#![deny(unsafe_code)]

/// Returns a `Format` error with this message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            belay_core::bail!(Format, $($message)+);
        }
    };
}

mod chunks;
mod column;
mod csv;
mod input;
mod memory;
mod options;
mod parallel;
mod parquet;
mod table;
mod texts;
mod value;
mod write;

pub use chunks::Chunks;
pub use column::{Column, Type};
pub use input::{Input, bytes_wanted, inflate};
pub use options::{Header, Options, Selector};
pub use table::{Resources, Table, survey};
pub use texts::{MISSING, Piece, Texts};
pub use write::{Field, Format, Values};
