//! Sorting, searching, and going between positions and flags.
//!
//! Elements are sorted as integer keys, with their positions below them if those are wanted. No two such words are
//! then equal unless they are interchangeable, so a fast unstable sort gives the stable result.

mod histogram;
mod keys;
mod lanes;
mod long;
mod nonzero;
mod one_hot;
mod runs;
mod search;
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code, reason = "intrinsics")]
mod simd;
mod sort;
mod sorting;
#[cfg(test)]
mod tests;
mod words;

pub use nonzero::NonzeroJob;
pub use one_hot::OneHotJob;
pub use search::SearchJob;
pub use sort::SortJob;
pub use sorting::sort_words;
