//! The engine as a whole: settings, statistics, waiting for everything, fork and exit.

use belay_core::DType;
use belay_tensor::settings::Settings;
use belay_tensor::{Isa, cuda, engine, memory};
use magnus::RModule;

use crate::ruby::{self, Gvl, Result, Value};
use crate::{callbacks, decode, exit, fiber, gc, out_of_memory, processes, settings, wait};

pub fn init(belay: RModule, native: RModule) {
    let public = [
        ("wait_all", method!(|_, arguments| wait_all(arguments))),
        ("stats", method!(0, |this, []| stats(this.gvl()))),
        ("backlogged?", method!(0, |_, []| Ok(engine::is_backlogged()))),
    ];
    let private = [
        ("defaults", method!(0, |_, []| defaults())),
        ("configure", method!(8, |_, settings| configure(settings))),
        ("default_float=", method!(1, |_, [dtype]| set_default_float(dtype))),
        ("memory_for_thread?", method!(0, |_, []| Ok(out_of_memory::can_start_thread()))),
        ("drain", method!(0, |_, []| drain())),
        ("after_fork", method!(1, |_, [has_parent]| after_fork(has_parent.is_true()))),
    ];
    ruby::define_singleton(belay, &public);
    ruby::define_singleton(native, &private);
}

fn defaults() -> Result<(usize, usize, usize)> {
    // Chosen now, while the variables are those that have been checked.
    Isa::requested().map(|_| Isa::current())?;
    Isa::generates_code()?;
    let Settings { threads, max_pending_ops, memory_limit, .. } = Settings::default();
    Ok((threads, max_pending_ops, memory_limit))
}

fn configure(values: [Value; 8]) -> Result<()> {
    let [threads, max_pending_ops, memory_limit, huge_pages, is_serial, waits, cuda_memory_limit, cuda_cache] = values;
    let cuda_memory_limit = cuda_memory_limit.unless_nil().map(|limit| decode::count(limit, "cuda_memory_limit"));
    let settings = Settings {
        threads: decode::count(threads, "threads")?.max(1),
        max_pending_ops: decode::count(max_pending_ops, "max_pending_ops")?.max(1),
        memory_limit: decode::count(memory_limit, "memory_limit")?,
        huge_pages: huge_pages.is_true(),
        fuses: !is_serial.is_true(),
        cuda: cuda::Settings { memory_limit: cuda_memory_limit.transpose()?, caches: cuda_cache.is_true() },
    };
    settings.apply();
    settings::set(is_serial.is_true(), waits.is_true());
    Ok(())
}

fn set_default_float(name: Value) -> Result<Value> {
    DType::set_default_float(decode::dtype(name, "default_float")?);
    Ok(name)
}

fn stats(gvl: Gvl) -> Result<Value> {
    let gpus = cuda::usage();
    let stats = [
        ("pending_ops", engine::pending_ops()),
        ("completed_ops", engine::completed_ops() as usize),
        ("pinned_handles", engine::pins::count()),
        ("argument_bytes", engine::argument_bytes()),
        ("live_bytes", memory::live_bytes()),
        ("cached_bytes", memory::cached_bytes()),
        ("cuda_live_bytes", gpus.live),
        ("cuda_cached_bytes", gpus.cached),
        ("cuda_staging_bytes", gpus.staging),
    ];
    gvl.hash(stats.into_iter().map(|(name, value)| (gvl.symbol(name), value)))
}

fn wait_all(arguments: &[Value]) -> Result<()> {
    ruby::check_stack()?;
    let deadline = wait::deadline("wait_all", arguments)?;
    let last_callback = callbacks::last_id();
    for signal in [belay_tensor::when_drained(), belay_io::when_saved()] {
        wait::until(&signal, deadline)?;
    }
    callbacks::wait_up_to(last_callback, deadline)?;
    // The program has not asked for this work, so it must not be what a timeout is raised for.
    let await_freeing = || match deadline {
        None => fiber::without_timeout(|| wait::until(&belay_tensor::when_retained_freed(), None)),
        Some(_) => Ok(()),
    };
    await_freeing()?;
    gc::collect_after_drain()?;
    await_freeing()?;
    engine::take_unseen_failure().map_or(Ok(()), |failure| Err(failure.into()))
}

fn drain() -> Result<()> {
    loop {
        for signal in [belay_tensor::when_drained(), belay_io::when_saved()] {
            wait::blocking(&signal, None)?;
        }
        if processes::drain_shared_arrays() {
            return Ok(());
        }
    }
}

/// A daemon has no parent left to report the unseen failures.
fn after_fork(has_parent: bool) -> Result<()> {
    callbacks::forget_after_fork();
    fiber::forget_after_fork();
    gc::forget_after_fork();
    exit::forget_after_fork();
    belay_io::forget_after_fork();
    if has_parent {
        engine::forget_unseen_failures();
    }
    engine::trace::stop();
    belay_tensor::materialize_pending();
    engine::resume();
    Ok(())
}
