//! Work that can be cancelled together.

use std::sync::{Arc, OnceLock};

use belay_core::{Error, Result};

use crate::failure::Failure;
use crate::sync::atomic::{AtomicU64, Ordering::Relaxed};
use crate::sync::statics;
use crate::timer::Timer;
use crate::watch::Watch;

statics! {
    static OPENED: AtomicU64 = AtomicU64::new(0);
}

/// A scope and the outermost one around it, by their numbers. The default stands for none.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ScopeId {
    pub outermost: u64,
    pub number: u64,
}

/// What one block of the program queues. The block and all its work hold this, and its watch fires when it is dropped.
pub struct Scope {
    pub id: ScopeId,
    pub watch: Watch,
    outer: Option<Arc<Self>>,
    /// The number of the last scope that was opened within it, or its own.
    last_within: AtomicU64,
    pub(crate) timeout: OnceLock<Timer>,
}

impl Scope {
    /// The scopes within one outermost scope must nest as blocks do: an inner one closes before the next opens.
    pub fn open(outer: Option<Arc<Self>>) -> Arc<Self> {
        let number = OPENED.fetch_add(1, Relaxed) + 1;
        let id = ScopeId { outermost: outer.as_ref().map_or(number, |outer| outer.id.outermost), number };
        outer.iter().flat_map(|outer| outer.outwards()).for_each(|outer| outer.last_within.store(number, Relaxed));
        Arc::new(Self { id, watch: Watch::default(), outer, last_within: number.into(), timeout: OnceLock::new() })
    }

    /// The id of the last scope within it. Those between its own and that one are within it too.
    pub(crate) fn last_id(&self) -> ScopeId {
        ScopeId { number: self.last_within.load(Relaxed), ..self.id }
    }

    /// For a task of this scope, which is open. `made_in` has the innermost open scope at the making of each output.
    pub fn ticket(self: &Arc<Self>, made_in: impl IntoIterator<Item = ScopeId>) -> Arc<Ticket> {
        let number_of = |id: ScopeId| if id.outermost == self.id.outermost { id.number } else { 0 };
        let oldest_output = made_in.into_iter().map(number_of).min().unwrap_or(0);
        Arc::new(Ticket { scope: self.clone(), oldest_output, cancellation: OnceLock::new() })
    }

    fn outwards(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |scope| scope.outer.as_deref())
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        self.timeout.take().into_iter().for_each(Timer::cancel);
        self.watch.signal.fire();
    }
}

/// A task's part in a scope.
pub struct Ticket {
    scope: Arc<Scope>,
    /// The outputs were all made within the scopes around the task whose number is at most this.
    oldest_output: u64,
    cancellation: OnceLock<Error>,
}

impl Ticket {
    pub(crate) fn scope_id(&self) -> ScopeId {
        self.scope.id
    }

    /// Whether the task, which was queued within `scope`, writes only what was made there.
    pub(crate) fn belongs_to(&self, scope: &Scope) -> bool {
        scope.id.number <= self.oldest_output
    }

    /// Fails the task, and the scopes from its own out to the one that is being cancelled.
    pub(crate) fn cancel(&self, scope: &Scope, error: &Error) {
        self.cancellation.get_or_init(|| error.clone());
        for inner in self.scope.outwards().take_while(|it| it.id.number >= scope.id.number) {
            inner.watch.failure.get_or_init(|| Failure::cancellation(error.clone()));
        }
    }
}

/// Errs for a task that has been cancelled.
#[inline]
pub fn check(ticket: &Option<Arc<Ticket>>) -> Result<()> {
    ticket.as_ref().and_then(|ticket| ticket.cancellation.get()).map_or(Ok(()), |error| Err(error.clone()))
}

#[inline]
pub fn is_cancelled(ticket: &Option<Arc<Ticket>>) -> bool {
    ticket.as_ref().is_some_and(|ticket| ticket.cancellation.get().is_some())
}
