//! The methods of `Belay::NDArray` that are not operations.

mod index;
mod indexing;
mod operators;

use belay_tensor::Array;
use magnus::{RClass, RModule, Ruby};

use crate::frame::Frame;
use crate::ruby::{self, List, Result, VALUE};
use crate::{gc, handle, reading};

pub fn init(ruby: &Ruby, belay: RModule, class: RClass) -> std::result::Result<(), magnus::Error> {
    macro_rules! attribute {
        ($read:expr) => {
            method!(0, |this, []| handle::get(&this).map::<_, fn(&Array) -> VALUE>($read))
        };
    }
    let methods = [
        ("shape", attribute!(|array| List::collect(array.shape().iter().copied().map(ruby::integer)))),
        ("ndim", attribute!(|array| ruby::integer(array.ndim()))),
        ("size", attribute!(|array| ruby::integer(array.size()))),
        ("nbytes", attribute!(|array| ruby::integer(array.nbytes()))),
        ("dtype", attribute!(|array| ruby::symbol(array.dtype().name()))),
        ("empty?", attribute!(|array| ruby::boolean(array.size() == 0))),
        ("contiguous?", attribute!(|array| ruby::boolean(array.is_contiguous()))),
        ("ready?", method!(0, |this, []| start(this).map(ruby::boolean))),
        ("start", method!(0, |this, []| start(this).map(|_| this))),
        ("wait", method!(reading::wait)),
        ("[]", method!(quick indexing::get)),
        ("[]=", method!(quick indexing::set)),
        ("to_a", method!(0, |this, []| reading::to_a(this))),
        ("to_binary", method!(0, |this, []| reading::to_binary(this))),
        ("item", method!(0, |this, []| reading::item(this))),
        ("==", method!(1, |this, [other]| reading::is_equal(this, other))),
    ];
    methods.into_iter().for_each(|(name, method)| ruby::define(class, name, method));
    operators::init(ruby, belay, class)
}

/// Never waits, not even for memory. Returns whether the array is ready.
fn start(this: VALUE) -> Result<bool> {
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
        gc::serve_gpus()?;
    }
    Ok(array.is_ready())
}
