//! `on_ready` and `on_drain`: blocks that wait here until the dispatcher, a Ruby thread, takes them one at a time.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::{Wake, Waker};
use std::time::{Duration, Instant};

use belay_core::ErrorKind;
use belay_tensor::Watch;
use belay_tensor::engine::{self, Retainer, Retention, Signal};
use crossbeam::queue::SegQueue;
use magnus::RModule;
use parking_lot::Mutex;

use crate::frame::Frame;
use crate::pins::Pins;
use crate::ruby::{self, List, NIL, Raise, Result, VALUE};
use crate::wait::{self, Deadline};
use crate::{backpressure, dispatcher, future, gc, handle, out_of_memory};

/// How long the dispatcher stays with nothing to wait for. A thread that never ended would hide deadlocks from Ruby.
const LINGER: Duration = Duration::from_millis(250);
const PATIENCE: Duration = Duration::from_secs(1);

type Id = u64;

/// The receiver of `on_ready`.
struct Subject {
    receiver: VALUE,
    watch: Watch,
    /// The identity and the size of the memory that it keeps.
    memory: (usize, usize),
    _retention: Retention,
}

struct Callback {
    block: VALUE,
    signal: Arc<Signal>,
    subject: Option<Subject>,
    /// The previous callback on the same receiver, which goes first.
    after: Option<Id>,
    /// The next one, if it is waiting only for this.
    holds_up: Option<Id>,
    _pins: Pins,
}

/// Used only with the GVL, and never across a call into Ruby.
struct State {
    outstanding: BTreeMap<Id, Callback>,
    latest_on: BTreeMap<VALUE, Id>,
    last_id: Id,
    /// The callback that is running, and its thread.
    running: Option<(Id, VALUE)>,
    /// Signals to fire once the callbacks up to an id have run.
    awaited: Vec<(Id, Arc<Signal>)>,
}

static STATE: Mutex<State> = Mutex::new(State::starting_after(0));
static DUE: SegQueue<Id> = SegQueue::new();

/// Runs on whichever thread fired the signal, so it touches no Ruby object.
struct MakeDue(Id);

impl Wake for MakeDue {
    fn wake(self: Arc<Self>) {
        DUE.push(self.0);
        dispatcher::ring();
    }
}

impl State {
    const fn starting_after(last_id: Id) -> Self {
        Self { outstanding: BTreeMap::new(), latest_on: BTreeMap::new(), last_id, running: None, awaited: Vec::new() }
    }

    /// An `on_drain` whose moment has not come is owed to nobody.
    fn owes_any_up_to(&self, id: Id) -> bool {
        self.outstanding.range(..=id).any(|(_, callback)| callback.subject.is_some() || callback.signal.has_fired())
    }

    fn take_due(&mut self) -> Option<Id> {
        std::iter::from_fn(|| DUE.pop()).find(|&id| {
            let Some(callback) = self.outstanding.get(&id) else { return false };
            let earlier = callback.after.and_then(|after| self.outstanding.get_mut(&after));
            earlier.map(|earlier| earlier.holds_up = Some(id)).is_none()
        })
    }

    fn finish_running(&mut self) {
        let Some((id, callback)) = self.running.take().and_then(|(id, _)| self.outstanding.remove_entry(&id)) else {
            return;
        };
        if let Some(subject) = callback.subject.as_ref().filter(|it| self.latest_on.get(&it.receiver) == Some(&id)) {
            self.latest_on.remove(&subject.receiver);
        }
        callback.holds_up.inspect(|&next| DUE.push(next));
        drop(callback);
        let mut awaited = std::mem::take(&mut self.awaited);
        awaited.extract_if(.., |(id, _)| !self.owes_any_up_to(*id)).for_each(|(_, signal)| signal.fire());
        self.awaited = awaited;
    }
}

pub fn init(belay: RModule, native: RModule) {
    ruby::define_singleton(native, "when_ready", method!(block 1, |_, [receiver]| when_ready(receiver)));
    ruby::define_singleton(
        belay,
        "on_drain",
        method!(block 0, |_, []| register(ruby::required_block()?, engine::when_relieved(), None).map(|()| NIL)),
    );
    ruby::define_singleton(native, "next_callback", method!(0, |_, []| next_callback()));
    ruby::define_singleton(native, "finish_callback", method!(0, |_, []| finish_callback()));
    ruby::define_singleton(native, "callbacks?", method!(0, |_, []| Ok(ruby::boolean(needs_dispatcher()))));
}

fn is_in_callback() -> bool {
    STATE.lock().running.is_some_and(|(_, thread)| thread == ruby::current_thread())
}

fn needs_dispatcher() -> bool {
    let state = STATE.lock();
    state.running.is_none() && !state.outstanding.is_empty()
}

/// Has the block called with a future, once the array or the future that it is given is ready.
fn when_ready(receiver: VALUE) -> Result<VALUE> {
    ruby::check_stack()?;
    let (block, array) = (ruby::required_block()?, handle::array_in(&receiver));
    let memory = array.map_or((0, 0), |array| (array.storage_id(), array.storage_bytes()));
    // A callback would be waiting for itself.
    if !is_in_callback() {
        await_room(memory.1)?;
    }
    let watch = match array {
        Some(array) => Frame::new("on_ready", receiver).attempt(|call| array.watch(call))?,
        None => future::watch_of(receiver)?,
    };
    let (signal, _retention) = (watch.signal.clone(), engine::retain(Retainer::Callbacks, memory.0, memory.1));
    register(block, signal, Some(Subject { receiver, watch, memory, _retention })).map(|()| receiver)
}

/// A callback that stays blocked on a lock or a queue may be waiting for this very thread, so it holds nobody back.
fn await_room(bytes: usize) -> Result<()> {
    static BLOCKED: AtomicU64 = AtomicU64::new(0);
    let running = || STATE.lock().running.map(|(id, _)| id);
    while let Some(release) = backpressure::when_retainable(Retainer::Callbacks, bytes, "callbacks")? {
        let before = running();
        if before == Some(BLOCKED.load(Relaxed)) {
            break;
        }
        match wait::until(&release, Some(Instant::now() + PATIENCE)) {
            Err(Raise::Belay(error)) if error.kind() == ErrorKind::Timeout => {
                if running() == before && ruby::call_belay("Dispatcher", "blocked?", ())? == ruby::TRUE {
                    before.inspect(|&id| BLOCKED.store(id, Relaxed));
                }
            }
            outcome => outcome?,
        }
    }
    Ok(())
}

fn register(block: VALUE, signal: Arc<Signal>, subject: Option<Subject>) -> Result<()> {
    static MOST: out_of_memory::HighWater = out_of_memory::HighWater::new();
    let outstanding = STATE.lock().outstanding.len();
    out_of_memory::check_pile(&MOST, outstanding, "callbacks")?;
    if outstanding == 0 {
        dispatcher::require()?;
    }
    let mut pins = Pins::default();
    pins.add(&[block]);
    let mut state = STATE.lock();
    state.last_id += 1;
    let id = state.last_id;
    let after = subject.as_ref().and_then(|Subject { receiver, .. }| {
        pins.add(&[*receiver]);
        state.latest_on.insert(*receiver, id)
    });
    state
        .outstanding
        .insert(id, Callback { block, signal: signal.clone(), subject, after, holds_up: None, _pins: pins });
    drop(state);
    signal.subscribe(Waker::from(Arc::new(MakeDue(id))));
    dispatcher::start()
}

/// Waits for a callback to be due, and gives its block and arguments; or nil when this thread is no longer needed.
fn next_callback() -> Result<VALUE> {
    let mut needed_at = Instant::now();
    loop {
        let doorbell = dispatcher::doorbell();
        let mut state = STATE.lock();
        if state.running.is_some() {
            return Ok(NIL);
        }
        if let Some(id) = state.take_due() {
            state.running = Some((id, ruby::current_thread()));
            let Callback { block, subject, .. } = &state.outstanding[&id];
            let (block, subject) = (*block, subject.as_ref().map(|it| (it.receiver, it.watch.clone(), it.memory)));
            drop(state);
            let Some((receiver, watch, (piece, bytes))) = subject else {
                return Ok(List::collect([block].into_iter()));
            };
            let future = future::wrap(watch, Some(engine::retain(Retainer::Deliveries, piece, bytes)), receiver)?;
            return Ok(List::collect([block, future].into_iter()));
        }
        if !state.outstanding.is_empty() || gc::is_growth_ahead() {
            needed_at = Instant::now();
        } else if needed_at.elapsed() >= LINGER {
            return Ok(NIL);
        }
        drop(state);
        wait::sleep(&doorbell, Some(needed_at + LINGER), false)?;
    }
}

fn finish_callback() -> Result<VALUE> {
    if is_in_callback() {
        STATE.lock().finish_running();
    }
    Ok(NIL)
}

pub fn last_id() -> Id {
    STATE.lock().last_id
}

/// Waits for the callbacks up to `id`, unless this is one of them.
pub fn wait_up_to(id: Id, deadline: Deadline) -> Result<()> {
    if is_in_callback() || !STATE.lock().owes_any_up_to(id) {
        return Ok(());
    }
    let signal = Arc::<Signal>::default();
    let mut state = STATE.lock();
    state.awaited.retain(|(_, signal)| Arc::strong_count(signal) > 1);
    state.awaited.push((id, signal.clone()));
    drop(state);
    dispatcher::start()?;
    wait::until(&signal, deadline)
}

/// The parent's callbacks are the parent's to run.
pub fn forget_after_fork() {
    let mut state = STATE.lock();
    state.awaited.iter().for_each(|(_, signal)| signal.fire());
    *state = State::starting_after(state.last_id);
}
