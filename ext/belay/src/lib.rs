//! The Ruby binding, and the only crate that knows Ruby.
//!
//! Every function here runs on a Ruby thread that holds the GVL, unless it says otherwise. The module `ruby`
//! says how the types hold Ruby's objects to that.
//!
//! The modules are listed in layers, and none imports from a layer after its own.

#![deny(unsafe_code)]

// Ruby's C API.
#[allow(unsafe_code)]
mod ruby;

// Values, and state that every call reads.
#[macro_use]
mod decode;
mod dispatcher;
mod fiber;
mod gc;
mod handle;
mod out_of_memory;
mod settings;
mod tracing;

// The parts of one call.
#[macro_use]
mod method;
mod backpressure;
mod call_site;
mod frame;
mod future;
mod operand;
mod reading;
mod wait;

// The methods.
mod callbacks;
mod cancellable;
mod compile;
mod device;
mod exit;
mod files;
mod gradients;
mod latch;
mod ndarray;
mod operations;
mod optimizer;
mod processes;
mod profile;
mod runtime;

use magnus::{Module, Ruby};

#[magnus::init(name = "belay")]
fn init(ruby: &Ruby) -> Result<(), magnus::Error> {
    ruby::check_version(ruby)?;
    let belay = ruby.define_module("Belay")?;
    let native = belay.define_module("Native")?;
    ruby::define_errors(ruby, belay)?;
    out_of_memory::init();
    fiber::init(ruby);
    tracing::init(ruby);
    ruby::mark_pins_from_now_on();
    let class = handle::init(belay)?;
    ndarray::init(ruby, belay, class)?;
    operations::init(ruby, belay, native, class)?;
    future::init(belay, native)?;
    callbacks::init(belay, native);
    cancellable::init(belay, native);
    compile::init(native)?;
    exit::init(native);
    runtime::init(belay, native);
    device::init(belay, native);
    optimizer::init(native);
    latch::init(native);
    profile::init(native);
    gradients::init(belay, native, class);
    call_site::init(native);
    files::init(belay, native, class)?;
    processes::init(belay, native, class)
}
