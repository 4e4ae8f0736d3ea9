//! Waiting without stopping Ruby: other threads and fibers run, and signals and timeouts arrive.

use std::io::{PipeReader, PipeWriter, Write};
use std::os::fd::AsRawFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{Wake, Waker};
use std::thread;
use std::time::{Duration, Instant};

use belay_core::{bail, error};
use belay_tensor::engine::{self, Signal};

use crate::ruby::{self, Result, Sleeper, Value};
use crate::{decode, fiber, gc};

/// Getting the GVL back from a busy thread takes up to 100 ms, so a short wait is over sooner without releasing it.
const HELD_FOR: Duration = Duration::from_micros(250);
/// How often a waiting thread offers to help again, which is all the progress there is if no worker could be started.
const HELP_POLL: Duration = Duration::from_millis(100);
/// How often the main thread returns to Ruby for signals. Ruby wakes it for one only if it is alone, or another thread
/// is in Ruby.
const SIGNAL_POLL: Duration = Duration::from_millis(10);
/// Even when it is alone, Ruby misses a signal that comes just as it releases the GVL.
const LONE_SIGNAL_POLL: Duration = Duration::from_millis(250);
/// Beyond this many waiting fibers the rest poll, so that they cannot use up the process's file descriptors.
const MOST_PIPES: usize = 64;

/// A moment after which a wait gives up.
pub type Deadline = Option<Instant>;

/// From the arguments of a method that takes only `timeout:`.
pub fn deadline(method: &str, arguments: &[Value]) -> Result<Deadline> {
    let Some(last) = arguments.last() else { return Ok(None) };
    let timeout =
        signature!("timeout:").bind(last.gvl(), method, None, arguments)?.optional("timeout", decode::float)?;
    let Some(seconds) = timeout else { return Ok(None) };
    if seconds.is_nan() || seconds < 0.0 {
        bail!(Argument, "timeout must be at least 0, not {seconds}");
    }
    Ok(Duration::try_from_secs_f64(seconds).ok().and_then(|timeout| Instant::now().checked_add(timeout)))
}

fn time_left(deadline: Deadline) -> Option<Duration> {
    deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
}

fn has_passed(deadline: Deadline) -> bool {
    time_left(deadline) == Some(Duration::ZERO)
}

/// Returns once the signal fires, or raises `TimeoutError`. In a `Belay.cancellable` block, it gives up at that timeout too.
pub fn until(signal: &Signal, own_deadline: Deadline) -> Result<()> {
    if signal.has_fired() {
        return Ok(());
    }
    let block_deadline = fiber::with_block(|block| Some(block.timeout.as_ref()?.0)).flatten();
    let deadline = block_deadline.into_iter().chain(own_deadline).min();
    let has_scheduler = ruby::has_scheduler();
    if has_scheduler || !ruby::is_only_thread() {
        let brief = Instant::now() + HELD_FOR;
        engine::help(|| signal.has_fired() || has_passed(Some(brief)) || has_passed(deadline));
    }
    while !signal.has_fired() {
        if has_passed(deadline) {
            fiber::check_timeout()?;
            bail!(Timeout, "the work did not finish in time; it has not been cancelled");
        }
        if has_scheduler { yield_fiber(signal, deadline)? } else { sleep(signal, deadline, true)? }
    }
    Ok(())
}

/// As [`until`], but other fibers of this thread do not run, and at the deadline it just returns.
pub fn blocking(signal: &Signal, deadline: Deadline) -> Result<()> {
    while !signal.has_fired() && !has_passed(deadline) {
        sleep(signal, deadline, true)?;
    }
    Ok(())
}

struct Subscription<'a>(&'a Signal, usize);

impl<'a> Subscription<'a> {
    fn new(signal: &'a Signal, waker: impl Into<Waker>) -> Self {
        Self(signal, signal.subscribe(waker.into()))
    }
}

impl Drop for Subscription<'_> {
    fn drop(&mut self) {
        self.0.unsubscribe(self.1);
    }
}

fn next_signal_poll() -> Deadline {
    let poll = if ruby::is_only_thread() { LONE_SIGNAL_POLL } else { SIGNAL_POLL };
    ruby::is_main_thread().then(|| Instant::now() + poll)
}

/// Releases the GVL until the signal, the deadline, an interrupt or a due collection, and then deals with the last two.
/// It may return sooner.
pub fn sleep(signal: &Signal, deadline: Deadline, helps: bool) -> Result<()> {
    let deadline = deadline.into_iter().chain(next_signal_poll()).min();
    let sleeper = Arc::new(Sleeper::current());
    let _subscription = Subscription::new(signal, sleeper.clone());
    sleeper.without_gvl(|| {
        let is_over = || signal.has_fired() || sleeper.is_interrupted() || gc::is_overdue() || has_passed(deadline);
        let mut next_help = Instant::now();
        while !is_over() {
            if helps && has_passed(Some(next_help)) {
                engine::help(is_over);
                next_help = Instant::now() + HELP_POLL;
                continue;
            }
            let poll = gc::thread_poll_interval();
            thread::park_timeout(time_left(deadline).map_or(poll, |left| left.min(poll)));
        }
    })?;
    // Work that is done comes first: a collection can as well be left to the next call.
    if signal.has_fired() { Ok(()) } else { gc::collect_if_overdue() }
}

/// Runs something slow while other threads run. Interrupts wait for its end.
pub fn without_gvl<T: Send>(body: impl Fn() -> T + Sync) -> Result<T> {
    let mut result = None;
    Sleeper::current().without_gvl(|| result = Some(body()))?;
    result.ok_or_else(|| error!(Internal, "internal error: a panic outside the GVL").into())
}

/// A pipe that becomes readable, which is what every Fiber scheduler can wait for.
struct WakePipe(PipeReader, PipeWriter);

static PIPES: AtomicUsize = AtomicUsize::new(0);

impl WakePipe {
    fn new() -> Option<Arc<Self>> {
        let (reader, writer) = (PIPES.load(Relaxed) < MOST_PIPES).then(std::io::pipe)?.ok()?;
        PIPES.fetch_add(1, Relaxed);
        Some(Arc::new(Self(reader, writer)))
    }
}

impl Drop for WakePipe {
    fn drop(&mut self) {
        PIPES.fetch_sub(1, Relaxed);
    }
}

impl Wake for WakePipe {
    fn wake(self: Arc<Self>) {
        // One byte to an empty pipe whose reader is open cannot fail.
        let _ = (&self.1).write(&[0]);
    }
}

fn yield_fiber(signal: &Signal, deadline: Deadline) -> Result<()> {
    let pipe = WakePipe::new();
    let _subscription = pipe.clone().map(|pipe| Subscription::new(signal, pipe));
    let seconds = time_left(deadline).into_iter().chain(gc::fiber_poll_interval()).min().map(|time| time.as_secs_f64());
    ruby::call_belay("Fibers", "await", (pipe.as_ref().map(|pipe| pipe.0.as_raw_fd()), seconds))?;
    gc::collect_if_overdue()
}
