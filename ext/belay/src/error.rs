//! Belay's errors as Ruby's exceptions.

use std::panic::{AssertUnwindSafe, catch_unwind};

use belay_core::{Error, ErrorKind};
use magnus::{ExceptionClass, Module, RModule, Ruby};

use crate::out_of_memory;
use crate::ruby::{self, Global, Raise, Result, VALUE};

const SUBCLASSES: [&str; 10] = [
    "ShapeError",
    "DTypeError",
    "DeviceError",
    "FormatError",
    "OutOfMemoryError",
    "TimeoutError",
    "BacklogError",
    "LinAlgError",
    "GradientError",
    "GroupError",
];

static BASE: Global = Global::new();
static CLASSES: [Global; SUBCLASSES.len()] = [const { Global::new() }; _];

pub fn init(ruby: &Ruby, belay: RModule) -> std::result::Result<(), magnus::Error> {
    let base = belay.define_error("Error", ruby.exception_standard_error())?;
    BASE.set(base);
    SUBCLASSES
        .iter()
        .zip(&CLASSES)
        .try_for_each(|(name, class)| belay.define_error(*name, base).map(|it| class.set(it)))
}

fn class_of(error: &Error) -> Result<ExceptionClass> {
    out_of_memory::note_if_refused(error);
    let ruby = ruby::api();
    let own = |name: &str| {
        let class = SUBCLASSES.iter().position(|other| *other == name).map_or(&BASE, |at| &CLASSES[at]);
        ExceptionClass::from_value(ruby::value(class.get())).unwrap_or(ruby.exception_standard_error())
    };
    Ok(match error.kind() {
        ErrorKind::Argument => ruby.exception_arg_error(),
        ErrorKind::Backlog => own("BacklogError"),
        ErrorKind::Device => own("DeviceError"),
        ErrorKind::DType => own("DTypeError"),
        ErrorKind::Format => own("FormatError"),
        ErrorKind::Frozen => ruby.exception_frozen_error(),
        ErrorKind::Gradient => own("GradientError"),
        ErrorKind::Group => own("GroupError"),
        ErrorKind::Index => ruby.exception_index_error(),
        ErrorKind::Internal => own("Error"),
        ErrorKind::LinAlg => own("LinAlgError"),
        ErrorKind::Exhausted | ErrorKind::MemoryFull | ErrorKind::OutOfMemory => own("OutOfMemoryError"),
        ErrorKind::Range => ruby.exception_range_error(),
        ErrorKind::Shape => own("ShapeError"),
        ErrorKind::System(number) => ruby::system_error_class(number)?.unwrap_or(ruby.exception_io_error()),
        ErrorKind::Timeout => own("TimeoutError"),
        ErrorKind::Type => ruby.exception_type_error(),
        ErrorKind::ZeroDivision => ruby.exception_zero_div_error(),
    })
}

/// An exception object, not raised.
pub fn exception(error: Error) -> Result<VALUE> {
    use magnus::{Class, rb_sys::AsRawValue};
    Ok(class_of(&error)?.new_instance((error.message(),))?.as_raw())
}

/// Where Ruby calls Rust. A panic must be caught here: magnus would make it `fatal`, which nothing can rescue.
#[inline(always)]
pub fn boundary(body: impl FnOnce() -> Result<VALUE>) -> VALUE {
    raise(match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(value)) => return value,
        Ok(Err(error)) => error,
        Err(payload) => Error::from_panic(&*payload).into(),
    })
}

#[cold]
#[inline(never)]
fn raise(error: Raise) -> ! {
    ruby::raise(for_ruby(error))
}

fn for_ruby(error: Raise) -> magnus::Error {
    match error {
        Raise::Belay(error) => {
            class_of(&error).map_or_else(for_ruby, |class| magnus::Error::new(class, error.message().to_owned()))
        }
        Raise::Ruby(error) => error,
    }
}
