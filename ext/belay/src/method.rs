//! Where Ruby calls Rust.

use std::panic::{AssertUnwindSafe, catch_unwind};

use belay_core::Error;

use crate::out_of_memory;
use crate::ruby::{Gvl, IntoValue, Raise, Result, Value};

/// Makes a Ruby method of a `fn(receiver, arguments) -> Result<impl IntoValue>`, optionally of a fixed number of
/// arguments. A `quick` one usually allocates nothing, and must not pay for memory being low. Only a `block` one takes
/// a block, and the rest refuse what they would ignore.
macro_rules! method {
    (@entry $allocates:literal, $refuses_block:literal, $arguments:expr, $body:expr) => {{
        use $crate::ruby::Value;
        struct Entry;
        impl $crate::ruby::Body for Entry {
            #[inline(always)]
            fn run<'gvl>(this: Value<'gvl>, arguments: &[Value<'gvl>]) -> Value<'gvl> {
                $crate::gc::clear_stack_if_due($allocates);
                on_cleared_stack(this, arguments)
            }
        }
        #[inline(never)]
        fn on_cleared_stack<'gvl>(this: Value<'gvl>, arguments: &[Value<'gvl>]) -> Value<'gvl> {
            $crate::method::boundary(this.gvl(), || {
                if $refuses_block {
                    this.gvl().refuse_block()?;
                }
                $crate::method::run(this, $arguments(arguments)?, $body)
            })
        }
        $crate::ruby::entry::<Entry> as $crate::ruby::Method
    }};
    ($count:literal, $body:expr) => {
        method!(@entry true, true, $crate::ruby::exactly::<$count>, $body)
    };
    (block $count:literal, $body:expr) => {
        method!(@entry true, false, $crate::ruby::exactly::<$count>, $body)
    };
    (block $body:expr) => {
        method!(@entry true, false, $crate::ruby::Result::<_>::Ok, $body)
    };
    (quick $body:expr) => {
        method!(@entry false, false, $crate::ruby::Result::<_>::Ok, $body)
    };
    ($body:expr) => {
        method!(@entry true, true, $crate::ruby::Result::<_>::Ok, $body)
    };
}

/// Gives a method's closure the types of its parameters.
#[inline(always)]
pub fn run<'gvl, A, T: IntoValue>(
    this: Value<'gvl>,
    arguments: A,
    body: impl FnOnce(Value<'gvl>, A) -> Result<T>,
) -> Result<Value<'gvl>> {
    body(this, arguments).map(|result| this.gvl().value(result))
}

/// Raises the body's error. A panic must be caught here: magnus would make it `fatal`, which nothing can rescue.
#[inline(always)]
pub fn boundary<T>(gvl: Gvl, body: impl FnOnce() -> Result<T>) -> T {
    #[cold]
    #[inline(never)]
    fn raise(gvl: Gvl, error: Raise) -> ! {
        if let Raise::Belay(error) = &error {
            out_of_memory::note_if_refused(error);
        }
        gvl.raise(error)
    }
    let error = match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(value)) => return value,
        Ok(Err(error)) => error,
        Err(payload) => Error::from_panic(&*payload).into(),
    };
    raise(gvl, error)
}

/// The error as an object for a method to return, or `None`.
pub fn exception(gvl: Gvl, error: Option<Error>) -> Result<Option<Value>> {
    error.inspect(out_of_memory::note_if_refused).map(|error| gvl.exception(&error)).transpose()
}
