//! Errors of ops, and the list of those that the program has not seen.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use belay_core::{Error, ErrorKind, error};
use rustc_hash::FxHashMap;

use crate::sync::atomic::{AtomicU64, Ordering::Relaxed};
use crate::sync::{Mutex, statics};

/// A program that never looks must not leak, so the list of unseen failures is compacted from this length on.
const COMPACTED_FROM: usize = 1024;
/// A report of more failures than this has one line for each call.
const MOST_LISTED: usize = 32;

statics! {
    static UNSEEN: Mutex<Unseen> = Mutex::new(Unseen { list: VecDeque::new(), compacted_to: 0 });
    static EXHAUSTION: Mutex<Option<Arc<Failure>>> = Mutex::new(None);
    static SEEN_FAILURES: AtomicU64 = AtomicU64::new(0);
}

/// An op's error, shared by its output and by everything computed from that.
#[derive(Debug)]
pub struct Failure {
    error: Error,
    /// The call that it is blamed on.
    origin: Box<str>,
    /// The value of [`seen_failures`] once it was first seen, or 0.
    seen_at: AtomicU64,
    /// Whether it is the error of a write that changed nothing, which is raised once.
    is_pending_error: bool,
    /// An input's failure. Seeing either is seeing both.
    cause: Option<Arc<Failure>>,
}

/// Rises each time the program first sees a failure.
#[inline]
pub fn seen_failures() -> u64 {
    SEEN_FAILURES.load(Relaxed)
}

impl Failure {
    fn new(error: Error, origin: &str) -> Self {
        Self { error, origin: origin.into(), seen_at: 0.into(), is_pending_error: false, cause: None }
    }

    fn listed(self) -> Arc<Self> {
        let failure = Arc::new(self);
        UNSEEN.lock().push(&failure);
        failure
    }

    pub fn report(error: Error, origin: &str) -> Arc<Self> {
        Self::new(error.with_suffix(format_args!("({origin})")), origin).listed()
    }

    /// For work that was cancelled. The program asked for that, so it is never among the unseen.
    pub fn cancellation(error: Error) -> Arc<Self> {
        Arc::new(Self::new(error, ""))
    }

    /// For a write that met an error before it had changed anything.
    pub fn report_write(error: Error, origin: &str) -> Arc<Self> {
        let error = error.with_suffix(format_args!("({origin}, changed nothing)"));
        Self { is_pending_error: true, ..Self::new(error, origin) }.listed()
    }

    /// For a write that changed nothing because its input has this failure. If that is a cancellation, or the program
    /// had seen it before it called, when [`seen_failures`] was `called_at`, the lost write is reported by itself.
    pub fn stop_write(self: &Arc<Self>, origin: &str, called_at: u64) -> Arc<Self> {
        let error = self.error.clone().with_suffix(format_args!("(so {origin}, changed nothing)"));
        let failure = Self { is_pending_error: true, ..Self::new(error, origin) };
        if self.error.kind() == ErrorKind::Cancelled || (1..=called_at).contains(&self.seen_at().load(Relaxed)) {
            failure.listed()
        } else {
            Arc::new(Self { cause: Some(self.clone()), ..failure })
        }
    }

    /// One failure for all the ops that run out of memory when there is too little left to describe each. It serves until
    /// it is seen, so that looking at an old result cannot hide a new failure.
    pub fn report_exhaustion() -> Arc<Self> {
        let describe = || {
            let error =
                error!(Exhausted, "the system refused to allocate memory, and too little is left to say for what");
            Self::new(error, "").listed()
        };
        let mut shared = EXHAUSTION.lock();
        shared.take_if(|failure| failure.is_seen());
        shared.get_or_insert_with(describe).clone()
    }

    fn with_repeats(&self, repeats: usize) -> Error {
        let error = self.error.clone();
        if repeats == 0 { error } else { error.with_suffix(format_args!("and {repeats} more from that call")) }
    }

    fn seen_at(&self) -> &AtomicU64 {
        self.cause.as_ref().map_or(&self.seen_at, |cause| cause.seen_at())
    }

    pub(crate) fn is_seen(&self) -> bool {
        self.seen_at().load(Relaxed) != 0
    }

    /// The error, for showing to the user, unless it is raised once and has been. It no longer counts as unseen.
    pub fn see(&self) -> Result<(), Error> {
        let stamp = || self.seen_at().compare_exchange(0, SEEN_FAILURES.fetch_add(1, Relaxed) + 1, Relaxed, Relaxed);
        let is_first = !self.is_seen() && stamp().is_ok();
        if is_first { Err(self.error.clone()) } else { self.peek() }
    }

    /// The error, if it makes its elements unreadable. This does not count as seeing it.
    pub fn peek(&self) -> Result<(), Error> {
        if self.is_pending_error { Ok(()) } else { Err(self.error.clone()) }
    }
}

struct Unseen {
    /// Each with the number of later ones from the same call that it stands for.
    list: VecDeque<(Arc<Failure>, usize)>,
    compacted_to: usize,
}

impl Unseen {
    fn push(&mut self, failure: &Arc<Failure>) {
        if self.list.back().is_some_and(|(last, _)| last.is_seen()) {
            self.list.pop_back();
        }
        if self.list.len() >= COMPACTED_FROM.max(2 * self.compacted_to) {
            self.compact(|failure| Arc::strong_count(failure) == 1);
        }
        self.list.push_back((failure.clone(), 0));
    }

    /// Of the failures that the program can no longer reach, keeps one for each call and counts the rest.
    fn compact(&mut self, is_out_of_reach: impl Fn(&Arc<Failure>) -> bool) {
        let mut firsts = FxHashMap::<Box<str>, usize>::default();
        for (failure, repeats) in std::mem::take(&mut self.list).into_iter().filter(|(it, _)| !it.is_seen()) {
            match is_out_of_reach(&failure).then(|| firsts.entry(failure.origin.clone())) {
                Some(Entry::Occupied(first)) => self.list[*first.get()].1 += 1 + repeats,
                entry => {
                    entry.map(|entry| entry.or_insert(self.list.len()));
                    self.list.push_back((failure, repeats));
                }
            }
        }
        self.compacted_to = self.list.len();
    }
}

pub fn take_unseen_failure() -> Option<Error> {
    let mut unseen = UNSEEN.lock();
    let (failure, repeats) = std::iter::from_fn(|| unseen.list.pop_front()).find(|(it, _)| !it.is_seen())?;
    let _ = failure.see();
    Some(failure.with_repeats(repeats))
}

/// For the end of the program. They stay unseen, in case it does not end after all.
pub fn unseen_failures() -> Vec<Error> {
    let mut unseen = Unseen { list: UNSEEN.lock().list.clone(), compacted_to: 0 };
    let is_long = unseen.list.len() > MOST_LISTED;
    unseen.compact(|_| is_long);
    unseen.list.iter().map(|(failure, repeats)| failure.with_repeats(*repeats)).collect()
}

/// For a forked child, whose parent will report them.
pub fn forget_unseen_failures() {
    UNSEEN.lock().list.clear();
    EXHAUSTION.lock().take();
}
