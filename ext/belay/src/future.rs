//! `Belay::Future` objects: each owns one [`Watch`].

use belay_tensor::Watch;
use belay_tensor::engine::Retention;
use magnus::RModule;
use parking_lot::Mutex;

use crate::ruby::{self, Class, NIL, Result, TRUE, VALUE, Wrapped};
use crate::{error, gc, wait};

struct Future {
    watch: Watch,
    /// Counts a callback's result towards the backlog until it has been delivered.
    retention: Mutex<Option<Retention>>,
}

static CLASS: Class<Future> = Class::new(c"Belay::Future");

impl Wrapped for Future {}

pub fn init(belay: RModule, native: RModule) -> std::result::Result<(), magnus::Error> {
    let class = CLASS.define(belay)?;
    ruby::define(class, "ready?", method!(0, |this, []| is_ready(this).map(ruby::boolean)));
    ruby::define(class, "wait", method!(wait));
    ruby::define_singleton(native, "deliver", method!(2, |_, [future, is_heard]| deliver(future, is_heard == TRUE)));
    Ok(())
}

pub fn wrap(watch: Watch, retention: Option<Retention>, value: VALUE) -> Result<VALUE> {
    let future = CLASS.wrap(Future { watch, retention: retention.into() });
    ruby::set_variable(future, c"@value", value).map(|()| future)
}

pub fn watch_of(future: VALUE) -> Result<Watch> {
    Ok(CLASS.get(&future)?.watch.clone())
}

fn is_ready(this: VALUE) -> Result<bool> {
    gc::serve_gpus()?;
    Ok(CLASS.get(&this)?.watch.signal.has_fired())
}

fn wait(this: VALUE, arguments: &[VALUE]) -> Result<VALUE> {
    ruby::check_stack()?;
    let (watch, deadline) = (watch_of(this)?, wait::deadline("wait", arguments)?);
    wait::until(&watch.signal, deadline)?;
    Ok(watch.outcome().map(|()| this)?)
}

/// The error of a future that is ready, or nil. It counts as seen only if there is somebody to hear it.
fn deliver(this: VALUE, is_heard: bool) -> Result<VALUE> {
    let Future { watch, retention } = CLASS.get(&this)?;
    drop(retention.lock().take());
    if is_heard { watch.outcome() } else { watch.peek() }.map_or_else(error::exception, |()| Ok(NIL))
}
