#[path = "../ext/belay-files/tests/parsers/exercise.rs"]
mod exercise;

pub use exercise::{load, resealed, try_file, try_handle, try_index, try_payload};
