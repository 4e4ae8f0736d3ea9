//! Shared arrays and groups.

mod group;
mod launch;
mod mpi;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use belay_core::{Device, bail};
use belay_dist::Import;
use belay_files::about;
use belay_tensor::{Operand, device, engine};
use magnus::{RClass, RModule};

use crate::frame::Frame;
use crate::ruby::{self, NIL, Result, VALUE};
use crate::{backpressure, gc, handle, reading, wait};

/// How long a fork keeps the GVL while it waits for shared arrays, before it lets other threads have a turn.
const FORK_PATIENCE: Duration = Duration::from_millis(100);

pub fn init(belay: RModule, native: RModule, class: RClass) -> std::result::Result<(), magnus::Error> {
    ruby::define(class, "share", method!(0, |this, []| share(this)));
    ruby::define(class, "export", method!(0, |this, []| export(this)));
    ruby::define_singleton(belay, "import", method!(1, |_, [text]| import(text)));
    ruby::define_singleton(native, "finish_sharing", method!(0, |_, []| finish()));
    let has_collectives = method!(0, |_, []| Ok(ruby::boolean(belay_dist::has_collectives_queued())));
    ruby::define_singleton(native, "collectives?", has_collectives);
    launch::init(native);
    mpi::init(native);
    group::init(belay)
}

/// Runs `body` again after each step towards more memory. Other threads run while it calls a GPU's driver.
fn with_room<T: Send>(device: Device, body: impl Fn() -> belay_core::Result<T> + Sync) -> Result<T> {
    let mut shortages = 0;
    loop {
        match if device.is_cpu() { body() } else { wait::aside(&body)? } {
            Ok(value) => return Ok(value),
            Err(error) => backpressure::make(error, &mut shortages)?,
        }
    }
}

/// Before one more shared array is made. However small, garbage ones take descriptors that a collective may need, and
/// a collective cannot collect.
fn prepare() -> Result<()> {
    const LEAST_GROWTH: usize = 32;
    static LOW_WATER: AtomicUsize = AtomicUsize::new(0);
    ruby::call_belay("Lifecycle", "arm_exit", ())?;
    let count = belay_dist::count();
    let low = LOW_WATER.fetch_min(count, Relaxed);
    if count > low + LEAST_GROWTH.max(low / 2) && !gc::is_disabled() {
        gc::collect(false)?;
        LOW_WATER.store(belay_dist::count(), Relaxed);
    }
    Ok(())
}

fn share(this: VALUE) -> Result<VALUE> {
    prepare()?;
    Frame::run("share", None, |frame| {
        frame.retain(this)?;
        let array = handle::get(&this)?;
        let shared = with_room(array.device(), || belay_dist::blank(array))?;
        frame.attempt(|call| shared.assign(call, &Operand::Array(array.clone())))?;
        handle::wrap(shared)
    })
}

fn export(this: VALUE) -> Result<VALUE> {
    let bytes = handle::get(&this)?.export(ruby::is_frozen(this))?;
    reading::wait(this, &[])?;
    ruby::binary(&[&bytes])
}

fn import(text: VALUE) -> Result<VALUE> {
    const LONGEST: usize = 4096;
    let Some(bytes) = ruby::with_bytes(text, |bytes| bytes[..bytes.len().min(LONGEST)].to_vec()) else {
        bail!(Type, "a handle must be a String, not {}", ruby::describe(text));
    };
    let context = |error| about("cannot import a handle", error);
    prepare()?;
    Frame::run("import", None, |frame| {
        let import = with_room(Device::Cpu, || Import::locate(&bytes).map_err(context))?;
        let device = match import.device() {
            Some(device) => device,
            None => {
                let device = wait::aside(|| import.open_gpu())?.map_err(context)?;
                frame.attempt(|call| device::connect(call, device)).map(|()| device)?
            }
        };
        let array = with_room(device, || import.map(device).map_err(context))?;
        frame.attempt(|call| belay_dist::follow_groups(call, &array))?;
        let array = handle::wrap(array)?;
        Ok(if import.handle.is_frozen { ruby::freeze(array) } else { array })
    })
}

/// At a normal exit.
fn finish() -> Result<VALUE> {
    let signals = Frame::new("exit", NIL).attempt(belay_dist::when_settled)?;
    signals.iter().try_for_each(|signal| wait::blocking(signal, None)).map(|()| NIL)
}

/// Before a fork, whose child would repeat the writes that other threads have queued while it waited. In shared memory
/// they would then happen twice. Returns whether there are none left.
pub fn settle_for_fork() -> bool {
    let deadline = Instant::now() + FORK_PATIENCE;
    let is_over = || belay_dist::are_shared_arrays_idle() || Instant::now() >= deadline;
    while !is_over() {
        engine::help(is_over);
    }
    belay_dist::are_shared_arrays_idle()
}
