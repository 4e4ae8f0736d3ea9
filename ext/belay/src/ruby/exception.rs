//! Ruby raises by jumping, which would skip destructors. So Rust carries an exception as a `Result`.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use belay_core::Error;
use magnus::error::{ErrorType, Tag};
use rb_sys::VALUE;

use super::NIL;

pub enum Raise {
    Belay(Error),
    /// An exception, `throw` or kill that Ruby began.
    Ruby(magnus::Error),
}

pub type Result<T, E = Raise> = std::result::Result<T, E>;

impl Raise {
    /// Whether it is only a `break` or a `return` that is leaving a block.
    pub fn is_early_return(&self) -> bool {
        matches!(self, Self::Ruby(error) if matches!(error.error_type(), ErrorType::Jump(Tag::Break | Tag::Return)))
    }
}

impl From<Error> for Raise {
    fn from(error: Error) -> Self {
        Self::Belay(error)
    }
}

impl From<magnus::Error> for Raise {
    fn from(error: magnus::Error) -> Self {
        Self::Ruby(error)
    }
}

/// Runs C calls that may raise or throw, and turns that into an error so that destructors run.
pub(super) fn protect(body: impl FnOnce() -> VALUE) -> Result<VALUE> {
    Ok(magnus::rb_sys::protect(body)?)
}

/// As [`protect`], for Rust code that makes many objects, any of which may raise `NoMemoryError`. What it borrows is
/// dropped as usual. A panic is carried round Ruby's frames, where it would abort the process.
pub fn building<T>(mut body: impl FnMut() -> Result<T>) -> Result<T> {
    let mut outcome = None;
    protect(|| {
        outcome = Some(catch_unwind(AssertUnwindSafe(&mut body)));
        NIL
    })?;
    outcome.expect("the body has returned").unwrap_or_else(|panic| resume_unwind(panic))
}
