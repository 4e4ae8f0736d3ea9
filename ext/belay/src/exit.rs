//! The end of the process: what it waits for, and its report of what was lost.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use belay_core::ErrorKind;
use belay_tensor::engine;
use magnus::RModule;

use crate::ruby::{self, Result, Value};
use crate::{callbacks, method, wait};

/// Whether the program is ending with a failure or a signal of its own.
static HAS_FAILED: AtomicBool = AtomicBool::new(false);
static HAS_CALLBACK_RAISED: AtomicBool = AtomicBool::new(false);
/// Whether a second signal has come.
static DROPS_SAVES: AtomicBool = AtomicBool::new(false);
static HAS_STOPPED: AtomicBool = AtomicBool::new(false);

pub fn init(native: RModule) {
    let methods = [
        ("finish_callbacks", method!(0, |_, []| finish_callbacks())),
        ("finish_saves", method!(|_, arguments| finish_saves(arguments))),
        ("check_writes", method!(0, |_, []| wait::blocking(&belay_tensor::when_positions_checked(), None))),
        ("unseen_failure", method!(0, |this, []| method::exception(this.gvl(), engine::take_unseen_failure()))),
        ("report_losses", method!(0, |_, []| Ok(report_losses()))),
        ("keep_exit_status", method!(0, |_, []| set(&HAS_FAILED))),
        ("note_raising_callback", method!(0, |_, []| set(&HAS_CALLBACK_RAISED))),
        ("drop_saves", method!(0, |_, []| set(&DROPS_SAVES))),
    ];
    ruby::define_singleton(native, &methods);
    ruby::at_shutdown(shut_down);
}

fn set(flag: &AtomicBool) -> Result<()> {
    flag.store(true, Relaxed);
    Ok(())
}

pub fn forget_after_fork() {
    [&HAS_FAILED, &HAS_CALLBACK_RAISED, &DROPS_SAVES].iter().for_each(|flag| flag.store(false, Relaxed));
}

/// Waits for the callbacks that there are now. Returns whether they have brought more.
fn finish_callbacks() -> Result<bool> {
    let last = callbacks::last_id();
    callbacks::wait_up_to(last, None)?;
    Ok(callbacks::last_id() > last)
}

/// Waits for the saves that there are now, or until `timeout:`. Returns how many there are then.
fn finish_saves(arguments: &[Value]) -> Result<usize> {
    wait::blocking(&belay_io::when_saved(), wait::deadline("finish_saves", arguments)?)?;
    Ok(belay_io::count_saves())
}

/// Prints the unseen failures and the saves that have not ended. Returns whether anything has gone wrong.
fn report_losses() -> bool {
    let failures = engine::unseen_failures().into_iter().map(|error| match error.kind() {
        ErrorKind::System(number) => format!("unseen failure: {} - {error}", io::Error::from_raw_os_error(number)),
        _ => format!("unseen failure: {error}"),
    });
    let saves = belay_io::unfinished_saves().into_iter();
    let saves = saves.map(|(path, origin)| format!("dropped the save of {} ({origin})", path.display()));
    let print = |line: String| _ = io::stderr().write_all(format!("belay: {line}\n").as_bytes());
    failures.chain(saves).map(print).count() > 0 || HAS_CALLBACK_RAISED.load(Relaxed)
}

/// Whether the engine has paused for good.
pub fn has_stopped() -> bool {
    HAS_STOPPED.load(Relaxed)
}

/// Runs after the last Ruby code, which could have seen a failure or set the status. Work that has not started never will.
extern "C" fn shut_down(_: *mut rb_sys::ruby_vm_t) {
    // Other threads may have queued these since the hook, or as Ruby killed them.
    let saved = belay_io::when_saved();
    while !saved.has_fired() && !DROPS_SAVES.load(Relaxed) {
        engine::help(|| saved.has_fired());
        std::thread::sleep(Duration::from_millis(1));
    }
    HAS_STOPPED.store(true, Relaxed);
    engine::pause::stop();
    if report_losses() && !HAS_FAILED.load(Relaxed) {
        std::process::exit(1);
    }
}
