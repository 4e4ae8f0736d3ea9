//! Ruby's MemoryView: a read-only export of an array's memory, and a copy of anybody else's.

use std::ffi::{CStr, c_int};

use belay_core::{DType, MAX_AXES, Shape, bail};
use belay_files::foreign::{self, Axis, ItemFormat};
use belay_tensor::ops::{create, view};
use belay_tensor::storage::Uninit;
use belay_tensor::{Array, Operand};

use super::{deliver, export, wanted_device};
use crate::frame::Frame;
use crate::ruby::{self, Exporter, Gvl, Import, Result, Value, ViewData};
use crate::{handle, method};

// The flags of a request. Those for an order also have the bits of `STRIDES`.
const WRITABLE: c_int = 1;
const FORMAT: c_int = 1 << 1;
const STRIDES: c_int = 3 << 2;
const ROW_MAJOR: c_int = 1 << 4;
const COLUMN_MAJOR: c_int = 1 << 5;
const INDIRECT: c_int = 1 << 6;

pub struct Arrays;

impl Exporter for Arrays {
    fn is_available(object: Value) -> bool {
        handle::array_in(&object).is_some_and(|array| foreign::format_of(array.dtype()).is_some())
    }

    /// Raises what a read of the array would.
    fn export(object: Value, flags: c_int) -> Option<ViewData> {
        method::boundary(object.gvl(), || {
            ruby::check_stack()?;
            let (frame, array) = (Frame::empty(object.gvl(), "MemoryView"), handle::get(&object)?);
            frame.retain(object)?;
            let Some(format) = foreign::format_of(array.dtype()).filter(|_| flags & WRITABLE == 0) else {
                return Ok(None);
            };
            let is_column_major = flags & (ROW_MAJOR | COLUMN_MAJOR) == COLUMN_MAJOR;
            let ordered = if is_column_major { view::transpose(array, None)? } else { array.clone() };
            let (memory, item_bytes) = (export(&frame, &ordered)?, array.dtype().size());
            memory.bytes()?;
            let mut strides = packed_strides(ordered.shape(), item_bytes);
            if is_column_major {
                strides.reverse();
            }
            let shape = array.shape().iter().map(|&length| length as isize).collect();
            Ok(Some(ViewData { memory, format, item_bytes, shape, strides }))
        })
    }
}

fn packed_strides(shape: &[usize], item_bytes: usize) -> Vec<isize> {
    belay_core::Layout::contiguous(shape).strides.iter().map(|stride| stride * item_bytes as isize).collect()
}

pub fn import<'gvl>(gvl: Gvl<'gvl>, arguments: &[Value<'gvl>]) -> Result<Value<'gvl>> {
    let arguments = signature!("object, device:").bind(gvl, "from_memory_view", None, arguments)?;
    let (object, device) = (arguments.first(), wanted_device(&arguments)?);
    Frame::empty(gvl, "from_memory_view").run(|frame| {
        let is_lossy =
            |array: &&Array| matches!(array.dtype(), DType::Bool | DType::F16 | DType::BF16 | DType::C64 | DType::C128);
        if let Some(array) = handle::array_in(&object).filter(is_lossy) {
            frame.place(device);
            return frame.compute(|call| create::array(call, &Operand::Array(array.clone()), None));
        }
        // The second request is for exporters that refuse any flag that they do not know.
        let mut requests = [FORMAT | STRIDES | INDIRECT, 0].into_iter().map(|flags| Import::of(object, flags));
        let Some(import) = requests.find_map(Result::transpose) else {
            bail!(Type, "{object} does not export a MemoryView")
        };
        let array = copy(frame, &import?)?;
        deliver(frame, &array, device)
    })
}

fn copy(frame: &Frame, import: &Import) -> Result<Array> {
    let view = import.view();
    // SAFETY: a view's format is NULL, which stands for bytes, or a C string.
    let format = ItemFormat::parse(unsafe { view.format.as_ref().map_or(c"C", |it| CStr::from_ptr(it)) }.to_bytes())?;
    let item_bytes = format.count.saturating_mul(format.dtype.size());
    if item_bytes == 0 || item_bytes != view.item_size as usize {
        bail!(DType, "this MemoryView's items have {} bytes, and its format has {item_bytes}", view.item_size);
    }
    let axes = axes(import, item_bytes)?;
    let shape: Shape = axes.iter().map(|axis| axis.length).chain((format.count > 1).then_some(format.count)).collect();
    let mut uninit = frame.attempt(|_| Uninit::new(&shape, format.dtype))?;
    // SAFETY: the exporter keeps these items readable until the view is released, and the array is new.
    unsafe { foreign::gather(view.data.cast(), &axes, uninit.bytes_mut()) };
    belay_files::normalize(uninit.bytes_mut(), format.dtype, format.is_big_endian);
    Ok(uninit.into_array())
}

fn axes(import: &Import, item_bytes: usize) -> Result<Vec<Axis>> {
    let (view, ndim) = (import.view(), import.view().ndim as usize);
    if ndim > MAX_AXES || (ndim > 1 && view.shape.is_null()) {
        bail!(Shape, "this MemoryView has {} axes; it needs a shape, of at most {MAX_AXES}", view.ndim);
    }
    // SAFETY: each of a view's lists is NULL or has a number for every axis.
    let list = |start: *const isize| (!start.is_null()).then(|| unsafe { std::slice::from_raw_parts(start, ndim) });
    let length = |at| list(view.shape.cast()).map_or(view.byte_size as usize / item_bytes, |shape| shape[at] as _);
    let shape: Shape = (0..ndim).map(length).collect();
    let bytes = belay_core::checked_size(&[&shape[..], &[item_bytes]].concat())?;
    let packed = packed_strides(&shape, item_bytes);
    let (strides, sub_offsets) = (list(view.strides.cast()).unwrap_or(&packed), list(view.sub_offsets.cast()));
    let is_packed = strides == packed && sub_offsets.is_none();
    if bytes > 0 && (view.data.is_null() || is_packed && bytes as i64 > view.byte_size) {
        bail!(Shape, "this MemoryView's shape {shape:?} needs {bytes} bytes, which it does not have");
    }
    let axis = |at| Axis { length: shape[at], stride: strides[at], sub_offset: sub_offsets.map_or(-1, |it| it[at]) };
    Ok((0..ndim).map(axis).collect())
}
