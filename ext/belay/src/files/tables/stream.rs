//! A table's rows in chunks. A thread reads each while Ruby works on those before it.

use belay_core::{Device, bail};
use belay_io::Pending;
use belay_io::tables::Opened;
use belay_tables::Chunks;
use belay_tensor::Array;
use magnus::{DataTypeFunctions, RModule};
use parking_lot::Mutex;

use super::options::{bind, options_of};
use super::{TABLES, in_utf8};
use crate::decode;
use crate::files::origin::{await_disk, naming, with_origin};
use crate::files::{deliver, wanted_device};
use crate::frame::Frame;
use crate::ruby::{self, Class, Gvl, Result, Value};

type Ahead = Option<Pending<(Opened<Chunks>, Array)>>;

struct Reader {
    name: String,
    rows: usize,
    device: Device,
    ahead: Mutex<Ahead>,
}

static CLASS: Class<Reader> = Class::new(c"Belay::Native::TableReader");

impl DataTypeFunctions for Reader {}

pub fn init(native: RModule) {
    let class = CLASS.define(native).expect("nothing else defines it");
    let close = method!(0, |this, []| CLASS.get(&this).map(|reader| drop(reader.ahead.lock().take())));
    ruby::define(class, &[("read", method!(0, |this, []| read(this))), ("close", close)]);
    ruby::define_singleton(class, &[("open", method!(|this, arguments| open(this.gvl(), arguments)))]);
}

fn open<'gvl>(gvl: Gvl<'gvl>, arguments: &[Value<'gvl>]) -> Result<Value<'gvl>> {
    let Some((&rows, arguments)) = arguments.split_first() else { bail!(Argument, "rows must be given") };
    let arguments = bind(gvl, "stream", arguments)?;
    let (options, device) = (options_of(&arguments)?, wanted_device(&arguments)?);
    let (name, rows) = (arguments.first().to_text(), decode::count(rows, "rows")?);
    if rows == 0 {
        bail!(Argument, "rows must be at least 1, not 0");
    }
    with_origin("stream", TABLES, arguments.first(), false, |frame, origin| {
        let chunks = await_disk(in_utf8(origin, &arguments)?.stream(options)?)?;
        let ahead = read_ahead(frame, chunks, rows)?.into();
        Ok(CLASS.wrap(gvl, Reader { name, rows, device, ahead }, true))
    })
}

fn read_ahead(frame: &Frame, chunks: Opened<Chunks>, rows: usize) -> Result<Ahead> {
    Ok(frame.attempt(|_| chunks.find_memory(rows))?.map(|chunk| chunks.fill(chunk)).transpose()?)
}

/// The next chunk, or nil.
fn read<'gvl>(this: Value<'gvl>) -> Result<Value<'gvl>> {
    let reader = CLASS.get(&this)?;
    let read = |frame: &Frame<'gvl>| {
        let Some(pending) = reader.ahead.lock().take() else { return Ok(this.gvl().nil()) };
        let (chunks, chunk) = await_disk(pending)?;
        let ahead = read_ahead(frame, chunks, reader.rows)?;
        *reader.ahead.lock() = ahead;
        deliver(frame, &chunk, reader.device)
    };
    naming(format_args!("cannot read {}", reader.name), Frame::empty(this.gvl(), "stream").run(read))
}
