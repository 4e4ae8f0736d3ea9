//! `Belay::Future` objects: each owns one [`Watch`].

use std::sync::{Arc, Weak};

use belay_core::error;
use belay_tensor::Watch;
use belay_tensor::engine::{Retention, Scope};
use magnus::{DataTypeFunctions, RModule};
use parking_lot::Mutex;

use crate::ruby::{self, Class, Result, Value};
use crate::{gc, method, wait};

#[derive(DataTypeFunctions)]
struct Future {
    watch: Watch,
    /// Counts a callback's result towards the backlog until it has been delivered.
    retention: Mutex<Option<Retention>>,
    /// That of `Belay.cancellable`, until its work has ended.
    scope: Weak<Scope>,
}

static CLASS: Class<Future> = Class::new(c"Belay::Future");

pub fn init(belay: RModule, native: RModule) -> Result<(), magnus::Error> {
    let class = CLASS.define(belay)?;
    let methods = [
        ("ready?", method!(0, |this, []| is_ready(this))),
        ("wait", method!(wait)),
        ("cancel", method!(0, |this, []| cancel(this))),
    ];
    ruby::define(class, &methods);
    ruby::define_singleton(
        native,
        &[("deliver", method!(2, |_, [future, is_seen]| deliver(future, is_seen.is_true())))],
    );
    Ok(())
}

pub fn wrap(watch: Watch, retention: Option<Retention>, value: Value) -> Result<Value> {
    wrap_with(Future { watch, retention: retention.into(), scope: Weak::new() }, value)
}

pub fn wrap_job<'gvl>(scope: &Arc<Scope>, value: Value<'gvl>) -> Result<Value<'gvl>> {
    wrap_with(Future { watch: scope.watch.clone(), retention: None.into(), scope: Arc::downgrade(scope) }, value)
}

fn wrap_with(future: Future, value: Value) -> Result<Value> {
    let future = CLASS.wrap(value.gvl(), future, true);
    future.set_variable(c"@value", value).map(|()| future)
}

pub fn watch_of(future: Value) -> Result<Watch> {
    Ok(CLASS.get(&future)?.watch.clone())
}

fn is_ready(this: Value) -> Result<bool> {
    gc::collect_for_gpus()?;
    Ok(CLASS.get(&this)?.watch.signal.has_fired())
}

fn cancel(this: Value) -> Result<bool> {
    Ok(CLASS
        .get(&this)?
        .scope
        .upgrade()
        .is_some_and(|scope| scope.cancel(&error!(Cancelled, "the work was cancelled"))))
}

fn wait<'gvl>(this: Value<'gvl>, arguments: &[Value]) -> Result<Value<'gvl>> {
    ruby::check_stack()?;
    let (watch, deadline) = (watch_of(this)?, wait::deadline("wait", arguments)?);
    wait::until(&watch.signal, deadline)?;
    Ok(watch.outcome().map(|()| this)?)
}

/// The error of a future that is ready, or nil. It counts as seen only if the program has a handler for it.
fn deliver(this: Value, is_seen: bool) -> Result<Option<Value>> {
    let Future { watch, retention, .. } = CLASS.get(&this)?;
    drop(retention.lock().take());
    method::exception(this.gvl(), if is_seen { watch.outcome() } else { watch.peek() }.err())
}
