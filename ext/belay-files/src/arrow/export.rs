//! An array as a stream of one batch. Each axis after the first is a list of fixed size.
//!
//! A consumer may move any struct or child, and release each on its own. So each owns all that it points to.

use std::ffi::{CString, c_char, c_int};
use std::ptr::{null, null_mut};

use belay_core::{DType, Result, bail, error};

use super::abi::{ArrowArray, ArrowArrayStream, ArrowSchema, FORMATS};

const NULLABLE: i64 = 2;

type Elements = Box<dyn AsRef<[u8]> + Send>;

/// A struct's only child, or none, as the list of one that the struct points to.
struct Child<T>(*mut T);

impl<T> Child<T> {
    fn new(child: Option<T>) -> Self {
        Self(child.map_or(null_mut(), |child| Box::into_raw(Box::new(child))))
    }
}

impl<T> Drop for Child<T> {
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: this is the box that `new` made.
            drop(unsafe { Box::from_raw(self.0) });
        }
    }
}

struct SchemaData {
    format: CString,
    child: Child<ArrowSchema>,
}

struct ArrayData {
    buffers: [*const u8; 2],
    child: Child<ArrowArray>,
    _elements: Option<Elements>,
}

struct StreamData {
    /// From the outermost.
    formats: Vec<CString>,
    /// Until it is taken.
    batch: Option<ArrowArray>,
}

/// The elements are row-major. They are dropped, on any thread, when the consumer has no more use for them.
pub fn export(dtype: DType, shape: &[usize], elements: Elements) -> Result<ArrowArrayStream> {
    let Some((format, _)) = FORMATS.iter().find(|(_, other)| *other == dtype) else {
        bail!(DType, "Arrow has no {dtype}");
    };
    let Some((_, widths)) = shape.split_first() else { bail!(Shape, "Arrow has no 0-d arrays; use reshape(1)") };
    if widths.iter().any(|&width| width > i32::MAX as usize) {
        bail!(Shape, "Arrow's lists hold at most {} values, which is too few for the shape {shape:?}", i32::MAX);
    }
    assert_eq!((*elements).as_ref().len(), shape.iter().product::<usize>() * dtype.size());
    let elements = if dtype == DType::Bool { Box::new(bits((*elements).as_ref())?) } else { elements };
    let formats = widths.iter().map(|width| format!("+w:{width}")).chain([format.to_string()]);
    let formats = formats.map(|format| CString::new(format).expect("a format has no NUL")).collect();
    Ok(ArrowArrayStream {
        get_schema: Some(get_schema),
        get_next: Some(get_next),
        get_last_error: Some(get_last_error),
        release: Some(release_stream),
        private_data: Box::into_raw(Box::new(StreamData { formats, batch: Some(array(shape[0], widths, elements)) }))
            .cast(),
    })
}

fn bits(bools: &[u8]) -> Result<Vec<u8>> {
    let (mut bits, count) = (Vec::new(), bools.len().div_ceil(8));
    bits.try_reserve_exact(count).map_err(|_| error!(Exhausted, "the system refused to allocate {count} bytes"))?;
    bits.extend(bools.chunks(8).map(|eight| eight.iter().rfold(0, |bits, &bool| bits << 1 | bool)));
    Ok(bits)
}

fn schema(formats: &[CString], is_child: bool) -> Option<ArrowSchema> {
    let (format, inner) = formats.split_first()?;
    let data = Box::into_raw(Box::new(SchemaData { format: format.clone(), child: Child::new(schema(inner, true)) }));
    // SAFETY: the box has just been made.
    let (format, children) = unsafe { ((*data).format.as_ptr(), &raw mut (*data).child.0) };
    Some(ArrowSchema {
        format,
        name: if is_child { c"item" } else { c"" }.as_ptr(),
        metadata: null(),
        flags: NULLABLE,
        n_children: !inner.is_empty() as i64,
        children,
        dictionary: null_mut(),
        release: Some(release_schema),
        private_data: data.cast(),
    })
}

fn array(length: usize, widths: &[usize], elements: Elements) -> ArrowArray {
    let (child, elements) = match widths.split_first() {
        Some((width, inner)) => (Some(array(length * width, inner, elements)), None),
        None => (None, Some(elements)),
    };
    let values = elements.as_deref().filter(|_| length > 0).map_or(null(), |elements| elements.as_ref().as_ptr());
    let data = ArrayData { buffers: [null(), values], child: Child::new(child), _elements: elements };
    let data = Box::into_raw(Box::new(data));
    // SAFETY: the box has just been made.
    let (buffers, children) = unsafe { (&raw mut (*data).buffers, &raw mut (*data).child.0) };
    ArrowArray {
        length: length as i64,
        null_count: 0,
        offset: 0,
        n_buffers: if widths.is_empty() { 2 } else { 1 },
        n_children: !widths.is_empty() as i64,
        buffers: buffers.cast(),
        children,
        dictionary: null_mut(),
        release: Some(release_array),
        private_data: data.cast(),
    }
}

unsafe extern "C" fn get_schema(stream: *mut ArrowArrayStream, out: *mut ArrowSchema) -> c_int {
    // SAFETY: the consumer passes a live stream of ours, and room for a schema.
    unsafe {
        let data = &*(*stream).private_data.cast::<StreamData>();
        out.write(schema(&data.formats, false).unwrap_or_else(ArrowSchema::released));
    }
    0
}

unsafe extern "C" fn get_next(stream: *mut ArrowArrayStream, out: *mut ArrowArray) -> c_int {
    // SAFETY: the consumer passes a live stream of ours, which no other thread is using, and room for an array.
    unsafe {
        out.write((*(*stream).private_data.cast::<StreamData>()).batch.take().unwrap_or_else(ArrowArray::released))
    };
    0
}

extern "C" fn get_last_error(_: *mut ArrowArrayStream) -> *const c_char {
    null()
}

macro_rules! release {
    ($name:ident, $struct:ty, $data:ty) => {
        unsafe extern "C" fn $name(it: *mut $struct) {
            // SAFETY: the consumer passes a struct of ours. It owns this box for as long as it has its callback.
            unsafe {
                if (*it).release.take().is_some() {
                    drop(Box::from_raw((*it).private_data.cast::<$data>()));
                }
            }
        }
    };
}

release!(release_schema, ArrowSchema, SchemaData);
release!(release_array, ArrowArray, ArrayData);
release!(release_stream, ArrowArrayStream, StreamData);
