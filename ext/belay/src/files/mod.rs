//! Files, Marshal, MemoryView and Arrow.

#[allow(unsafe_code)]
mod arrow;
mod columns;
mod load;
mod marshal;
#[allow(unsafe_code)]
mod memory_view;
mod origin;
mod save;
mod tables;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use belay_core::{Device, bail, error};
use belay_files::Format;
use belay_tensor::Array;
use belay_tensor::Export;
use magnus::{RClass, RModule};

use crate::decode::Bound;
use crate::frame::Frame;
use crate::ruby::{self, Result, Value};
use crate::{device, fiber, out_of_memory, wait};

pub fn init(belay: RModule, native: RModule, class: RClass) -> Result<(), magnus::Error> {
    let public = [
        ("save", method!(|this, arguments| save::save(save::arguments_of(this.gvl(), "save", arguments)?, None))),
        ("save_async", method!(|this, given| save::save_async(save::arguments_of(this.gvl(), "save_async", given)?))),
        ("load", method!(|this, arguments| load::load(this.gvl(), arguments))),
        ("metadata", method!(1, |_, [source]| load::metadata(source))),
        ("from_arrow", method!(|this, arguments| arrow::import(this.gvl(), arguments))),
        ("from_memory_view", method!(|this, arguments| memory_view::import(this.gvl(), arguments))),
    ];
    let private = [
        (
            "save_params",
            method!(2, |it, [path, arrays]| save::save([path, arrays, it.gvl().nil()], Some(Format::Params))),
        ),
        ("pack", method!(1, |_, [array]| marshal::pack(array))),
        ("unpack", method!(2, |_, [first, later]| marshal::unpack(first, later))),
    ];
    ruby::define_singleton(belay, &public);
    ruby::define_singleton(native, &private);
    tables::init(belay, native);
    ruby::export_memory_views::<memory_view::Arrays>(class);
    ruby::define(class, &[("arrow_c_stream", method!(0, |this, []| arrow::export(this)))]);
    arrow::init(belay)
}

/// A String or a Pathname, as a frozen String and as a path.
fn path_of(value: Value) -> Result<(Value, PathBuf)> {
    let string = value.to_path()?;
    Ok((string, string.with_bytes(|bytes| OsStr::from_bytes(bytes).into()).expect("it is a String")))
}

fn text_of(value: Value, what: &str) -> Result<String> {
    with_text(value, what, str::to_owned)
}

/// Bytes that Ruby cannot transcode, such as those of a binary String, are taken to be UTF-8 already.
fn with_text<T>(value: Value, what: &str, read: impl FnOnce(&str) -> T) -> Result<T> {
    let Some(is_plain) = value.with_name(|name| name.is_ascii() && !name.contains(&0)) else {
        bail!(Type, "{what} must be a String or a Symbol, not {value}");
    };
    let text = if is_plain { value } else { value.to_utf8()? };
    out_of_memory::check_list(text.with_name(<[u8]>::len).unwrap_or(0), 1)?;
    let text = text.with_name(|name| str::from_utf8(name).ok().map(read)).flatten();
    Ok(text.ok_or_else(|| error!(Argument, "{what} must be valid text, unlike {value}"))?)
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
