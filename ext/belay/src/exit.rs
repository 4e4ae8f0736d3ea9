//! The end of the process: what it waits for, and its report of what was lost.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use belay_core::ErrorKind;
use belay_tensor::{engine, files};
use magnus::RModule;

use crate::ruby::{self, NIL, Result, VALUE};
use crate::{callbacks, error, wait};

/// Whether the program is ending with a failure or a signal of its own.
static HAS_FAILED: AtomicBool = AtomicBool::new(false);

pub fn init(native: RModule) {
    let methods = [
        ("finish_callbacks", method!(0, |_, []| finish_callbacks())),
        ("finish_saves", method!(|_, arguments| finish_saves(arguments))),
        ("unseen_failure", method!(0, |_, []| engine::take_unseen_failure().map_or(Ok(NIL), error::exception))),
        ("report_losses", method!(0, |_, []| Ok(ruby::boolean(report_losses())))),
        ("keep_exit_status", method!(0, |_, []| Ok(ruby::boolean(HAS_FAILED.swap(true, Relaxed))))),
    ];
    methods.into_iter().for_each(|(name, method)| ruby::define_singleton(native, name, method));
    ruby::at_shutdown(shut_down);
}

pub fn forget_after_fork() {
    HAS_FAILED.store(false, Relaxed);
}

/// Waits for the callbacks that there are now. Returns whether they have brought more.
fn finish_callbacks() -> Result<VALUE> {
    let last = callbacks::last_id();
    callbacks::wait_up_to(last, None)?;
    Ok(ruby::boolean(callbacks::last_id() > last))
}

/// Waits for the saves that there are now, or until `timeout:`. Returns how many there are then.
fn finish_saves(arguments: &[VALUE]) -> Result<VALUE> {
    wait::blocking(&files::when_saved(), wait::deadline("finish_saves", arguments)?)?;
    Ok(ruby::integer(files::count_saves()))
}

/// Prints the unseen failures and the saves that have not ended. Returns whether there were any.
fn report_losses() -> bool {
    let failures = engine::take_unseen_failures().map(|error| match error.kind() {
        ErrorKind::System(number) => format!("unseen failure: {} - {error}", io::Error::from_raw_os_error(number)),
        _ => format!("unseen failure: {error}"),
    });
    let saves = files::unfinished_saves().into_iter();
    let saves = saves.map(|(path, origin)| format!("dropped the save of {} ({origin})", path.display()));
    let print = |line: String| _ = io::stderr().write_all(format!("belay: {line}\n").as_bytes());
    failures.chain(saves).map(print).count() > 0
}

/// Runs after the last Ruby code, which could have seen a failure or set the status. Work that has not started never will.
extern "C" fn shut_down(_: *mut rb_sys::ruby_vm_t) {
    engine::pause::stop();
    if report_losses() && !HAS_FAILED.load(Relaxed) {
        std::process::exit(1);
    }
}
