//! `NDArray#arrow_c_stream` and `Belay.from_arrow`.

use std::cell::UnsafeCell;
use std::time::Duration;

use belay_core::{DType, Device, Layout, bail};
use belay_files::TimeDTypes;
use belay_files::arrow::{self, ArrowArrayStream, Column, Import};
use belay_tensor::engine::pause::Active;
use belay_tensor::storage::Uninit;
use belay_tensor::{Export, memory};
use magnus::{DataTypeFunctions, RModule};

use super::origin::naming;
use super::{columns, deliver, wanted_device};
use crate::frame::Frame;
use crate::ruby::{self, Class, Gvl, List, Result, Value};
use crate::{exit, out_of_memory};

/// A consumer moves the stream out through its address. One that is still there is released with the object.
struct Stream(UnsafeCell<ArrowArrayStream>);

impl DataTypeFunctions for Stream {}

static CLASS: Class<Stream> = Class::new(c"Belay::ArrowStream");

pub fn init(belay: RModule) -> Result<(), magnus::Error> {
    let methods = [
        ("to_i", method!(0, |this, []| Ok(CLASS.get(&this)?.0.get().expose_provenance()))),
        ("arrow_c_stream", method!(0, |this, []| Ok(this))),
    ];
    CLASS.define(belay).map(|class| ruby::define(class, &methods))
}

/// An export that has succeeded, which any thread may drop at any time.
struct Snapshot(Option<Export>);

impl AsRef<[u8]> for Snapshot {
    fn as_ref(&self) -> &[u8] {
        self.0.as_ref().and_then(|export| export.bytes().ok()).unwrap_or_default()
    }
}

impl Drop for Snapshot {
    /// Freeing takes the engine's locks, so it waits out a fork. Once Ruby has exited, the system will free it.
    fn drop(&mut self) {
        while !exit::has_stopped() {
            if let Some(_active) = Active::try_enter() {
                return drop(self.0.take());
            }
            std::thread::sleep(Duration::from_micros(100));
        }
        std::mem::forget(self.0.take());
    }
}

pub fn export(this: Value) -> Result<Value> {
    Frame::run_on("arrow_c_stream", this, |frame, array| {
        let widened = (array.dtype() == DType::BF16).then(|| frame.attempt(|call| array.astype(call, DType::F32)));
        let array = widened.transpose()?.unwrap_or_else(|| array.clone());
        let export = super::export(frame, &array)?;
        export.bytes()?;
        let stream = arrow::export(array.dtype(), array.shape(), Box::new(Snapshot(Some(export))))?;
        Ok(CLASS.wrap(this.gvl(), Stream(stream.into()), false))
    })
}

pub fn import<'gvl>(gvl: Gvl<'gvl>, arguments: &[Value<'gvl>]) -> Result<Value<'gvl>> {
    let arguments = signature!("object, device:, dtypes:").bind(gvl, "from_arrow", None, arguments)?;
    let (object, device, dtypes) = (arguments.first(), wanted_device(&arguments)?, columns::time_dtypes(&arguments)?);
    if !object.responds_to(c"arrow_c_stream")? {
        bail!(Type, "from_arrow needs an object that has arrow_c_stream, not {object}");
    }
    let imported = Frame::empty(gvl, "from_arrow").run(|frame| {
        frame.refuse_if_traced("read a stream")?;
        let stream = object.call("arrow_c_stream", ())?;
        let imported = read_all(stream, &dtypes).and_then(|import| {
            let values = (0..import.columns().len()).map(|at| column(frame, &import, at, device));
            let values = List::try_collect(gvl, values)?;
            columns::by_name(values, &|at, depth| import.columns()[at].names.get(depth).map(|name| &**name))
        });
        // The objects may own what the stream reads, and the GC keeps only what is on the stack.
        std::hint::black_box((object, stream));
        imported
    });
    naming(format_args!("cannot import {object}"), imported)
}

/// Keeps the GVL, since a producer may call Ruby.
fn read_all(stream: Value, dtypes: &TimeDTypes) -> Result<Import> {
    /// No system maps the first page.
    const LOWEST_ADDRESS: i64 = 4096;
    let is_address = |&at: &i64| at >= LOWEST_ADDRESS && (at as usize).is_multiple_of(align_of::<ArrowArrayStream>());
    let address = if stream.responds_to(c"to_i")? { stream.call("to_i", ())?.as_fixnum() } else { None };
    let Some(address) = address.filter(is_address) else {
        bail!(Type, "its arrow_c_stream gave {stream}, whose to_i is not an address");
    };
    // SAFETY: by having `arrow_c_stream`, the object vouches that a stream is there.
    let mut import = unsafe { Import::take(std::ptr::with_exposed_provenance_mut(address as usize), dtypes) }?;
    while import.advance()? {
        let numbers = import.columns().iter().map(|column| {
            let size = column.dtype().map_or(size_of::<&[u8]>(), DType::size);
            column
                .shape()
                .iter()
                .fold(size, |bytes, &length| bytes.saturating_mul(length))
                .saturating_add(column.text_bytes)
        });
        let bytes = numbers.fold(import.batch_count() * out_of_memory::BYTES_PER_RECORD, usize::saturating_add);
        if bytes > memory::limit() {
            bail!(OutOfMemory, "its columns need {bytes} bytes or more, and memory_limit is {}", memory::limit());
        }
        ruby::check_interrupts()?;
    }
    Ok(import)
}

fn column<'gvl>(frame: &Frame<'gvl>, import: &Import, at: usize, device: Device) -> Result<Value<'gvl>> {
    let column = &import.columns()[at];
    let Some(dtype) = column.dtype() else { return strings(frame.gvl(), import, at, column) };
    let mut uninit = frame.attempt(|_| Uninit::new(&column.shape(), dtype))?;
    import.fill(at, uninit.bytes_mut())?;
    let array = deliver(frame, &uninit.into_array(), device)?;
    ruby::check_interrupts().map(|()| array)
}

fn strings<'gvl>(gvl: Gvl<'gvl>, import: &Import, at: usize, column: &Column) -> Result<Value<'gvl>> {
    let shape = column.shape();
    columns::check_strings([(&shape[..], column.text_bytes)].into_iter())?;
    let strings = import.strings(at)?;
    let string = |offset: usize| strings[offset].map_or(Ok(gvl.nil()), |bytes| gvl.text_or_binary(bytes));
    columns::nested(gvl, &shape, &Layout::contiguous(&shape).strides, 0, &string)
}
