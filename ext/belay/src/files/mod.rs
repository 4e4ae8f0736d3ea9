//! Files, Marshal and MemoryView.

mod load;
mod marshal;
#[allow(unsafe_code)]
mod memory_view;
mod save;
mod tables;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use belay_core::Device;
use belay_files::Format;
use belay_tensor::Array;
use belay_tensor::Export;
use magnus::{RClass, RModule};

use crate::decode::Bound;
use crate::frame::Frame;
use crate::ruby::{self, Result, Value};
use crate::{device, fiber, wait};

pub fn init(belay: RModule, native: RModule, class: RClass) {
    let public = [
        ("save", method!(2, |_, [path, arrays]| save::save(path, None, arrays))),
        ("save_async", method!(2, |_, [path, arrays]| save::save_async(path, arrays))),
        ("load", method!(|this, arguments| load::load(this.gvl(), arguments))),
        ("from_memory_view", method!(|this, arguments| memory_view::import(this.gvl(), arguments))),
    ];
    let private = [
        ("save_params", method!(2, |_, [path, arrays]| save::save(path, Some(Format::Params), arrays))),
        ("pack", method!(1, |_, [array]| marshal::pack(array))),
        ("unpack", method!(2, |_, [first, later]| marshal::unpack(first, later))),
    ];
    ruby::define_singleton(belay, &public);
    ruby::define_singleton(native, &private);
    tables::init(native);
    ruby::export_memory_views::<memory_view::Arrays>(class);
}

/// A String or a Pathname, as a frozen String and as a path.
fn path_of(value: Value) -> Result<(Value, PathBuf)> {
    let string = value.to_path()?;
    Ok((string, string.with_bytes(|bytes| OsStr::from_bytes(bytes).into()).expect("it is a String")))
}

fn wanted_device(arguments: &Bound) -> Result<Device> {
    Ok(arguments.optional("device", device::open)?.unwrap_or_else(|| fiber::default_device(arguments.gvl)))
}

/// Wraps a new array, on the device that it is wanted on. Its values are at hand, so a full queue does not lose them.
fn deliver<'gvl>(frame: &Frame<'gvl>, array: &Array, device: Device) -> Result<Value<'gvl>> {
    frame.compute(|call| {
        call.admit();
        array.to(call, device)
    })
}

/// Waits for an array's values as of now.
fn export(frame: &Frame, array: &Array) -> Result<Export> {
    let export = frame.attempt(|call| array.export(call, false))?;
    frame.release_record();
    wait::until(&export.watch.signal, None).map(|()| export)
}
