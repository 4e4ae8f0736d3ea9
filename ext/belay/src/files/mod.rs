//! Files, Marshal and MemoryView.

mod load;
mod marshal;
#[allow(unsafe_code)]
mod memory_view;
mod save;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use belay_core::Device;
use belay_files::Format;
use belay_io::Loan;
use belay_tensor::{Array, Call};
use magnus::{RClass, RModule};

use crate::decode::Bound;
use crate::frame::Frame;
use crate::ruby::{self, Result, VALUE};
use crate::{device, fiber, handle, wait};

pub fn init(belay: RModule, native: RModule, class: RClass) {
    let public = [
        ("save", method!(2, |_, [path, arrays]| save::save(path, None, arrays))),
        ("save_async", method!(2, |_, [path, arrays]| save::save_async(path, arrays))),
        ("load", method!(|_, arguments| load::load(arguments))),
        ("from_memory_view", method!(|_, arguments| memory_view::import(arguments))),
    ];
    let private = [
        ("save_params", method!(2, |_, [path, arrays]| save::save(path, Some(Format::Params), arrays))),
        ("pack", method!(1, |_, [array]| marshal::pack(array))),
        ("unpack", method!(2, |_, [first, later]| marshal::unpack(first, later))),
    ];
    public.into_iter().for_each(|(name, method)| ruby::define_singleton(belay, name, method));
    private.into_iter().for_each(|(name, method)| ruby::define_singleton(native, name, method));
    memory_view::register(class);
}

/// A String or a Pathname, as a frozen String and as a path.
fn path_of(value: VALUE) -> Result<(VALUE, PathBuf)> {
    let string = ruby::path(value)?;
    Ok((string, ruby::with_bytes(string, |bytes| OsStr::from_bytes(bytes).into()).expect("it is a String")))
}

fn wanted_device(arguments: &Bound) -> Result<Device> {
    Ok(arguments.optional("device", device::open)?.unwrap_or_else(fiber::default_device))
}

/// Wraps a new array, on the device that it is wanted on. Its values are at hand, so a full queue does not lose them.
fn deliver(frame: &Frame, array: &Array, device: Device) -> Result<VALUE> {
    handle::wrap(frame.attempt(|call| {
        call.admit();
        array.to(call, device)
    })?)
}

/// Waits for an array's values as of now.
fn borrow(frame: &Frame, lend: impl Fn(&Call) -> belay_core::Result<Loan>) -> Result<Loan> {
    let loan = frame.attempt(lend)?;
    frame.let_go();
    wait::until(&loan.watch.signal, None).map(|()| loan)
}
