#[path = "../ext/belay-files/tests/parsers/exercise.rs"]
mod exercise;
#[path = "../ext/belay-tables/tests/tables/exercise.rs"]
pub mod tables;

pub use exercise::{load, resealed, try_file, try_handle, try_index, try_payload};
