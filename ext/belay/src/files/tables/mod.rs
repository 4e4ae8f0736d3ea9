//! The native half of `Belay.read_table`, `Belay.write_table` and streaming a file. `lib/belay/tables.rb` is the other.

mod options;
mod read;
mod stream;
mod write;

use belay_core::error;
use belay_files::about;
use belay_io::Pending;
use belay_io::tables::Origin;
use magnus::RModule;

use super::path_of;
use crate::ruby::{self, Raise, Result, Value};
use crate::{out_of_memory, wait};

pub fn init(native: RModule) {
    stream::init(native);
    let methods = [
        ("read_table", method!(|this, arguments| read::read(this.gvl(), arguments))),
        ("inflate_table", method!(2, |_, [name, bytes]| read::inflate(name, bytes))),
        ("write_table", method!(3, |_, [path, names, columns]| write::write(path, names, columns))),
    ];
    ruby::define_singleton(native, &methods);
}

/// The String of `bytes`, or if that is nil, the file of this name.
fn origin_of(name: Value, bytes: Value) -> Result<Origin> {
    let Some(length) = bytes.with_bytes(<[u8]>::len) else { return Ok(Origin::Path(path_of(name)?.1)) };
    out_of_memory::check_list(length, 1)?;
    Ok(Origin::Bytes(bytes.with_bytes(<[u8]>::to_vec).unwrap_or_default().into()))
}

/// Says what could not be done, and to which file.
fn naming<T>(verb: &str, name: &str, body: impl FnOnce() -> Result<T>) -> Result<T> {
    body().map_err(|error| match error {
        Raise::Belay(error) => about(format_args!("cannot {verb} {name}"), error).into(),
        other => other,
    })
}

fn await_disk<T: Send + 'static>(pending: Pending<T>) -> Result<T> {
    wait::until(&pending.signal, None)?;
    Ok(pending.take()?)
}

/// Shows a String or a Symbol to `read` as UTF-8. Bytes that Ruby cannot transcode must be that already.
fn with_text<T>(value: Value, what: &str, read: impl FnOnce(&str) -> T) -> Result<T> {
    let Some(is_plain) = value.with_name(|name| name.is_ascii() && !name.contains(&0)) else {
        return Err(error!(Type, "{what} must be a String or a Symbol, not {value}").into());
    };
    let text = if is_plain { value } else { value.to_utf8()? };
    out_of_memory::check_list(text.with_name(<[u8]>::len).unwrap_or(0), 1)?;
    let outcome = text.with_name(|bytes| str::from_utf8(bytes).ok().map(read)).flatten();
    Ok(outcome.ok_or_else(|| error!(Argument, "{what} must be valid text, unlike {value}"))?)
}
