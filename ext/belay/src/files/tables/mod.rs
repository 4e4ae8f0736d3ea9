//! `Belay.read_table`, and the native halves of `Belay.write_table` and of streaming a file.

mod options;
mod read;
mod stream;
mod write;

use belay_io::Origin;
use belay_io::tables::TableFile;
use magnus::RModule;

use super::origin::{Kind, await_disk};
use crate::decode::Bound;
use crate::out_of_memory;
use crate::ruby::{self, Result};

const TABLES: Kind = Kind { verb: "read", bytes_wanted: belay_tables::bytes_wanted };

pub fn init(belay: RModule, native: RModule) {
    stream::init(native);
    let write = method!(|this, arguments| write::write(this.gvl(), arguments));
    ruby::define_singleton(belay, &[("read_table", method!(|this, arguments| read::read(this.gvl(), arguments)))]);
    ruby::define_singleton(native, &[("write_table", write)]);
}

/// If the arguments give an encoding, Ruby transcodes the whole text.
fn in_utf8(origin: Origin, arguments: &Bound) -> Result<TableFile> {
    let (file, gvl) = (TableFile::new(origin)?, arguments.gvl);
    let Some(encoding) = arguments.get("encoding") else { return Ok(file) };
    let Some(text) = await_disk(file.inflate()?)?.contents else { return Ok(file) };
    // A byte can become three, which are then copied.
    out_of_memory::check_list(text.len(), 7)?;
    let pair = gvl.value((gvl.binary(&[&text])?, encoding));
    let utf8 = ruby::convert_in_ruby("Tables", "transcode", pair)?.with_bytes(<[u8]>::to_vec);
    Ok(TableFile::new(Origin::Bytes(utf8.unwrap_or_default()))?)
}
