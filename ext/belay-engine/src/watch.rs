use std::sync::{Arc, OnceLock};

use belay_core::Result;

use crate::failure::Failure;
use crate::signal::Signal;

/// How some queued work turns out.
#[derive(Clone, Default)]
pub struct Watch {
    pub signal: Arc<Signal>,
    pub failure: Arc<OnceLock<Arc<Failure>>>,
}

impl Watch {
    /// Once the signal has fired. This counts as seeing the failure.
    pub fn outcome(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |failure| failure.see())
    }

    /// Once the signal has fired: the failure, if there are no values. This does not count as seeing it.
    pub fn peek(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |failure| failure.peek())
    }
}
