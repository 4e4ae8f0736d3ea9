//! The methods of `Belay::NDArray` that are not operations.

mod index;
mod indexing;
mod operators;

use belay_tensor::Array;
use magnus::{RClass, RModule, Ruby};

use crate::frame::Frame;
use crate::ruby::{self, List, Result, Value};
use crate::{gc, handle, reading};

pub fn init(ruby: &Ruby, belay: RModule, class: RClass) -> Result<(), magnus::Error> {
    let methods = [
        ("shape", method!(0, |this, []| Ok(List::collect(this.gvl(), handle::get(&this)?.shape().iter().copied())))),
        ("ndim", method!(0, |this, []| handle::get(&this).map(Array::ndim))),
        ("size", method!(0, |this, []| handle::get(&this).map(Array::size))),
        ("nbytes", method!(0, |this, []| handle::get(&this).map(Array::nbytes))),
        ("dtype", method!(0, |this, []| Ok(this.gvl().symbol(handle::get(&this)?.dtype().name())))),
        ("empty?", method!(0, |this, []| Ok(handle::get(&this)?.size() == 0))),
        ("contiguous?", method!(0, |this, []| handle::get(&this).map(Array::is_contiguous))),
        ("ready?", method!(0, |this, []| start(this))),
        ("start", method!(0, |this, []| start(this).map(|_| this))),
        ("wait", method!(reading::wait)),
        ("[]", method!(quick indexing::get)),
        ("[]=", method!(quick indexing::set)),
        ("to_a", method!(0, |this, []| Frame::run_on("to_a", this, reading::to_a))),
        ("to_binary", method!(0, |this, []| Frame::run_on("to_binary", this, reading::to_binary))),
        ("item", method!(0, |this, []| Frame::run_on("item", this, reading::item))),
        ("==", method!(1, |this, [other]| reading::is_equal(this, other))),
    ];
    ruby::define(class, &methods);
    operators::init(ruby, belay, class)
}

/// Never waits, not even for memory. Returns whether the array is ready.
fn start(this: Value) -> Result<bool> {
    let array = handle::get(&this)?;
    if !array.is_at_rest() {
        ruby::check_stack()?;
        let frame = Frame::new("start", this);
        if frame.attempt(|call| Ok(array.start(call).is_err()))? {
            gc::collect(false)?;
            frame.attempt(|call| {
                array.start_regardless(call);
                Ok(())
            })?;
        }
        gc::collect_for_gpus()?;
    }
    Ok(array.is_ready())
}
