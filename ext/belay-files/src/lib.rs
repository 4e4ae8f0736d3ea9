//! Parsers and writers of array files. Nothing here knows Ruby, the engine or array memory.
//!
//! Reading has two steps. [`survey`] reads the headers and checks every size against the bytes present. Only then does
//! the caller allocate, and [`fill`] reads the elements.
#![deny(unsafe_code)]

/// Returns a `Format` error with this message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            belay_core::bail!(Format, $($message)+);
        }
    };
}

#[allow(unsafe_code, reason = "it follows another library's addresses")]
pub mod arrow;
mod atomic;
mod contents;
mod detect;
mod fill;
mod float8;
pub mod foreign;
mod format;
pub mod handle;
mod literal;
pub mod marshal;
mod npy;
mod npz;
mod params;
mod records;
mod safetensors;
mod source;
mod time;

pub use atomic::{Place, replace};
pub use contents::{Contents, Entry, Grouping, Metadata, quoted};
pub use detect::{bytes_wanted, other_format, survey};
pub use fill::{fill, mappable_offset, normalize};
pub use format::{Elements, Format, Item};
pub use memmap2::Mmap;
pub use safetensors::Index;
pub use source::{DiskFile, Source, about, from_io};
pub use time::TimeDTypes;

const _: () = assert!(cfg!(target_endian = "little"), "elements are written as they lie in memory");
