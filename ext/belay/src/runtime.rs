//! The engine as a whole: settings, statistics, waiting for everything, fork and exit.

use belay_core::DType;
use belay_tensor::settings::Settings;
use belay_tensor::{Isa, cuda, engine, memory};
use magnus::RModule;
use magnus::rb_sys::AsRawValue;

use crate::ruby::{self, List, NIL, Result, TRUE, VALUE};
use crate::{callbacks, decode, dispatcher, exit, out_of_memory, pins, processes, settings, wait};

pub fn init(belay: RModule, native: RModule) {
    let public = [
        ("wait_all", method!(|_, arguments| wait_all(arguments))),
        ("stats", method!(0, |_, []| stats())),
        ("backlogged?", method!(0, |_, []| Ok(ruby::boolean(engine::is_backlogged())))),
    ];
    let private = [
        ("defaults", method!(0, |_, []| defaults())),
        ("configure", method!(8, |_, settings| configure(settings))),
        ("default_float=", method!(1, |_, [dtype]| set_default_float(dtype))),
        ("room_for_thread?", method!(0, |_, []| Ok(ruby::boolean(out_of_memory::has_room_for_thread())))),
        ("drain", method!(0, |_, []| drain())),
        ("after_fork", method!(1, |_, [has_parent]| Ok(after_fork(has_parent == TRUE)))),
    ];
    public.into_iter().for_each(|(name, method)| ruby::define_singleton(belay, name, method));
    private.into_iter().for_each(|(name, method)| ruby::define_singleton(native, name, method));
}

fn defaults() -> Result<VALUE> {
    // Settled now, while the variable is the one that has been checked.
    Isa::requested().map(|_| Isa::current())?;
    let Settings { threads, max_pending_ops, memory_limit, .. } = Settings::default();
    Ok(List::collect([threads, max_pending_ops, memory_limit].into_iter().map(ruby::integer)))
}

fn configure(values: [VALUE; 8]) -> Result<VALUE> {
    let [threads, max_pending_ops, memory_limit, huge_pages, is_serial, waits, cuda_memory_limit, cuda_cache] = values;
    let cuda_memory_limit = (cuda_memory_limit != NIL).then(|| decode::count(cuda_memory_limit, "cuda_memory_limit"));
    let settings = Settings {
        threads: decode::count(threads, "threads")?.max(1),
        max_pending_ops: decode::count(max_pending_ops, "max_pending_ops")?.max(1),
        memory_limit: decode::count(memory_limit, "memory_limit")?,
        huge_pages: huge_pages == TRUE,
        fuses: is_serial != TRUE,
        cuda: cuda::Settings { memory_limit: cuda_memory_limit.transpose()?, caches: cuda_cache == TRUE },
    };
    settings.apply();
    settings::set(is_serial == TRUE, waits == TRUE);
    Ok(NIL)
}

fn set_default_float(name: VALUE) -> Result<VALUE> {
    DType::set_default_float(decode::dtype(name, "default_float")?);
    Ok(name)
}

fn stats() -> Result<VALUE> {
    let gpus = cuda::usage();
    let stats = [
        ("pending_ops", engine::pending_ops()),
        ("completed_ops", engine::completed_ops() as usize),
        ("pinned_handles", pins::count()),
        ("argument_bytes", engine::argument_bytes()),
        ("live_bytes", memory::live_bytes()),
        ("cached_bytes", memory::cached_bytes()),
        ("cuda_live_bytes", gpus.live),
        ("cuda_cached_bytes", gpus.cached),
        ("cuda_staging_bytes", gpus.staging),
    ];
    let ruby = ruby::api();
    Ok(ruby
        .hash_try_from_iter(stats.map(|(name, value)| Ok::<_, magnus::Error>((ruby.sym_new(name), value))))?
        .as_raw())
}

fn wait_all(arguments: &[VALUE]) -> Result<VALUE> {
    ruby::check_stack()?;
    let deadline = wait::deadline("wait_all", arguments)?;
    let last_callback = callbacks::last_id();
    for signal in [belay_tensor::when_drained(), belay_io::when_saved()] {
        wait::until(&signal, deadline)?;
    }
    callbacks::wait_up_to(last_callback, deadline)?;
    engine::take_unseen_failure().map_or(Ok(NIL), |failure| Err(failure.into()))
}

fn drain() -> Result<VALUE> {
    loop {
        [belay_tensor::when_drained(), belay_io::when_saved()]
            .iter()
            .try_for_each(|signal| wait::blocking(signal, None))?;
        if processes::settle_for_fork() {
            return Ok(NIL);
        }
    }
}

/// A daemon has no parent left to report the unseen failures.
fn after_fork(has_parent: bool) -> VALUE {
    callbacks::forget_after_fork();
    dispatcher::forget_after_fork();
    exit::forget_after_fork();
    belay_io::forget_after_fork();
    if has_parent {
        engine::forget_unseen_failures();
    }
    engine::trace::stop();
    belay_tensor::start_all();
    engine::resume();
    NIL
}
