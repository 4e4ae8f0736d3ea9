//! The three structs of the interface. Each is released when it is dropped, unless it has been released or moved from.

use std::ffi::{c_char, c_int, c_void};

use belay_core::DType;

/// The format of each dtype that Arrow has.
pub(super) const FORMATS: [(&str, DType); 12] = [
    ("b", DType::Bool),
    ("c", DType::I8),
    ("s", DType::I16),
    ("i", DType::I32),
    ("l", DType::I64),
    ("C", DType::U8),
    ("S", DType::U16),
    ("I", DType::U32),
    ("L", DType::U64),
    ("e", DType::F16),
    ("f", DType::F32),
    ("g", DType::F64),
];

#[repr(C)]
pub struct ArrowSchema {
    pub(super) format: *const c_char,
    pub(super) name: *const c_char,
    pub(super) metadata: *const c_char,
    pub(super) flags: i64,
    pub(super) n_children: i64,
    pub(super) children: *mut *mut Self,
    pub(super) dictionary: *mut Self,
    pub(super) release: Option<unsafe extern "C" fn(*mut Self)>,
    pub(super) private_data: *mut c_void,
}

#[repr(C)]
pub struct ArrowArray {
    pub(super) length: i64,
    pub(super) null_count: i64,
    pub(super) offset: i64,
    pub(super) n_buffers: i64,
    pub(super) n_children: i64,
    pub(super) buffers: *mut *const u8,
    pub(super) children: *mut *mut Self,
    pub(super) dictionary: *mut Self,
    pub(super) release: Option<unsafe extern "C" fn(*mut Self)>,
    pub(super) private_data: *mut c_void,
}

#[repr(C)]
pub struct ArrowArrayStream {
    pub(super) get_schema: Option<unsafe extern "C" fn(*mut Self, *mut ArrowSchema) -> c_int>,
    pub(super) get_next: Option<unsafe extern "C" fn(*mut Self, *mut ArrowArray) -> c_int>,
    pub(super) get_last_error: Option<unsafe extern "C" fn(*mut Self) -> *const c_char>,
    pub(super) release: Option<unsafe extern "C" fn(*mut Self)>,
    pub(super) private_data: *mut c_void,
}

// SAFETY: the interface lets a stream be used and released from any thread, by one at a time.
unsafe impl Send for ArrowArrayStream {}

macro_rules! releasable {
    ($($name:ident),*) => {$(
        impl $name {
            pub(super) fn released() -> Self {
                // SAFETY: each field is a number, a pointer or an optional function, for which zero means none.
                unsafe { std::mem::zeroed() }
            }
        }

        impl Drop for $name {
            fn drop(&mut self) {
                if let Some(release) = self.release {
                    // SAFETY: a struct that still has its callback is live, and this is its last use.
                    unsafe { release(self) }
                }
            }
        }
    )*};
}

releasable!(ArrowSchema, ArrowArray, ArrowArrayStream);

/// What a list of the interface holds. A count that is not positive, or no list, gives none.
///
/// # Safety
/// Otherwise `count` items are there, for `'a`.
pub(super) unsafe fn list<'a, T>(start: *const T, count: i64) -> &'a [T] {
    // SAFETY: the caller guarantees it.
    if start.is_null() || count <= 0 { &[] } else { unsafe { std::slice::from_raw_parts(start, count as usize) } }
}
