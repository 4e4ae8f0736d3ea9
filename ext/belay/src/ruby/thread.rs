//! Threads, fibers and the GVL.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::Wake;
use std::thread::{self, Thread};

use magnus::rb_sys::AsRawValue;
use magnus::value::LazyId;

use super::{Gvl, NIL, Result, Value, api, protect};

/// How many Ruby values a long loop makes or reads before it calls [`check_interrupts`].
pub const VALUES_BETWEEN_INTERRUPTS: usize = 1 << 15;

/// Runs signal handlers and other threads, and raises what they have sent.
pub fn check_interrupts() -> Result<()> {
    Ok(api().thread_check_ints()?)
}

/// The address of its Thread.
pub fn current_thread() -> usize {
    api().thread_current().as_raw() as usize
}

pub fn is_main_thread() -> bool {
    current_thread() == api().thread_main().as_raw() as usize
}

pub fn is_only_thread() -> bool {
    api().thread_alone()
}

/// Whether a wait in this fiber should go through a Fiber scheduler.
pub fn has_scheduler() -> bool {
    // SAFETY: it only reads the state of the VM.
    unsafe { rb_sys::rb_fiber_scheduler_current() != NIL }
}

/// `Thread.current[name]`, if that is a small Integer.
pub fn fiber_local_fixnum(name: &LazyId) -> Option<i64> {
    let value = api().thread_current().local_aref::<_, magnus::Value>(LazyId::get_inner_with(name, &api())).ok()?;
    magnus::Fixnum::from_value(value).map(magnus::Fixnum::to_i64)
}

impl<'gvl> Gvl<'gvl> {
    /// `Thread.current[name]`.
    #[inline]
    pub fn fiber_local(self, name: &LazyId) -> Value<'gvl> {
        self.value(api().thread_current().local_aref::<_, magnus::Value>(LazyId::get_inner_with(name, &api())).ok())
    }

    pub fn set_fiber_local(self, name: &LazyId, value: Value) -> Result<()> {
        Ok(api().thread_current().local_aset(LazyId::get_inner_with(name, &api()), value)?)
    }
}

/// The current thread, as one that releases the GVL and parks. Waking it unparks it, and so does an interrupt.
pub struct Sleeper {
    thread: Thread,
    is_interrupted: AtomicBool,
}

impl Wake for Sleeper {
    fn wake(self: Arc<Self>) {
        self.thread.unpark();
    }
}

impl Sleeper {
    pub fn current() -> Self {
        Self { thread: thread::current(), is_interrupted: false.into() }
    }

    pub fn is_interrupted(&self) -> bool {
        self.is_interrupted.load(Relaxed)
    }

    /// `body` is `Send`, so it has no [`Value`]. Even a pinned object must not be read, since compaction makes whole
    /// pages of the heap unreadable. A panic ends it, and goes no further.
    pub fn without_gvl(&self, mut body: impl FnMut() + Send) -> Result<()> {
        let mut body: &mut dyn FnMut() = &mut body;
        let (body, sleeper) = ((&raw mut body).cast(), std::ptr::from_ref(self).cast_mut().cast());
        let released = protect(|| {
            let flags = rb_sys::RB_NOGVL_UBF_ASYNC_SAFE as _;
            // SAFETY: the body touches no Ruby object, and `protect` catches what the interrupt checks around it raise.
            unsafe { rb_sys::rb_nogvl(Some(run), body, Some(interrupt), sleeper, flags) };
            NIL
        });
        released.map(drop)
    }
}

unsafe extern "C" fn run(body: *mut c_void) -> *mut c_void {
    // SAFETY: this is the `&mut body` of `without_gvl`, which outlives the call.
    let _ = catch_unwind(AssertUnwindSafe(unsafe { &mut *body.cast::<&mut dyn FnMut()>() }));
    std::ptr::null_mut()
}

/// May run in a signal handler: it only stores to atomics and wakes a futex.
unsafe extern "C" fn interrupt(sleeper: *mut c_void) {
    // SAFETY: this is the sleeper of `without_gvl`, and Ruby calls this only until `rb_nogvl` returns.
    let sleeper = unsafe { &*sleeper.cast::<Sleeper>() };
    sleeper.is_interrupted.store(true, Relaxed);
    sleeper.thread.unpark();
}
