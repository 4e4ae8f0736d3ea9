//! The native methods with which specs hold the queue and step the fusion clock.

use std::time::Duration;

use belay_core::error;
use belay_tensor::engine::Ticker;
use magnus::{DataTypeFunctions, RModule};

use crate::frame::Frame;
use crate::ruby::{self, Class, Result, Value};
use crate::{decode, handle};

struct Latch(belay_tensor::Latch);

static CLASS: Class<Latch> = Class::new(c"Belay::Native::Latch");

impl DataTypeFunctions for Latch {}

pub fn init(native: RModule) {
    let class = CLASS.define(native).expect("nothing else defines it");
    ruby::define(class, &[("open_after", method!(1, |this, [seconds]| open_after(this, seconds)))]);
    let methods = [
        ("on", method!(1, |_, [array]| latch(array))),
        ("stop_ticker", method!(1, |_, [flag]| Ok(Ticker.stop(flag.is_true())))),
        ("step_ticker", method!(0, |_, []| Ok(Ticker.step()))),
    ];
    ruby::define_singleton(class, &methods);
}

fn latch(value: Value) -> Result<Value> {
    let array = handle::get(&value)?;
    let latch = Frame::new("latch", value).attempt(|call| belay_tensor::Latch::new(call, array))?;
    Ok(CLASS.wrap(value.gvl(), Latch(latch), true))
}

fn open_after(this: Value, seconds: Value) -> Result<()> {
    let delay = Duration::try_from_secs_f64(decode::float(seconds, "seconds")?);
    CLASS.get(&this)?.0.open_after(delay.map_err(|cause| error!(Argument, "{cause}"))?);
    Ok(())
}
