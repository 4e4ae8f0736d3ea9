//! The machine's stack, and the VM's.

use std::ffi::{CStr, c_int};
use std::hint::black_box;
use std::mem::MaybeUninit;

use super::{Gvl, NIL, Result, api};

/// Ruby answers a stack overflow by jumping out of whatever is running, which must not be code that holds a lock. So
/// this overflows first, if the stack is too short for the engine and an inline kernel.
#[inline(never)]
pub fn check_stack() -> Result<()> {
    const NEEDED_BYTES: usize = 32 << 10;
    black_box(&MaybeUninit::<[u8; NEEDED_BYTES]>::uninit());
    // SAFETY: it only compares the stack pointer with its limit.
    if unsafe { rb_sys::ruby_stack_check() } != 0 {
        return Err(magnus::Error::new(api().exception_sys_stack_error(), "stack level too deep").into());
    }
    Ok(())
}

/// Shows the path and line of the calling Ruby code to `read`, which must not call Ruby. Makes no Ruby object.
pub fn with_caller<R>(_: Gvl, read: impl FnOnce(&[u8], c_int) -> R) -> R {
    // SAFETY: both only read the VM's stack; the path is NULL or a C string that stays until Ruby runs again.
    let (path, line) =
        unsafe { (rb_sys::rb_sourcefile().as_ref().map(|path| CStr::from_ptr(path)), rb_sys::rb_sourceline()) };
    read(path.unwrap_or(c"-").to_bytes(), line)
}

/// As [`with_caller`], for each of the innermost frames that has a path, until `read` answers.
pub fn find_caller<R>(gvl: Gvl, mut read: impl FnMut(&[u8], c_int) -> Option<R>) -> Option<R> {
    const DEPTH: usize = 32;
    let (mut frames, mut lines) = ([NIL; DEPTH], [0; DEPTH]);
    // SAFETY: both buffers hold `DEPTH` entries. Profilers call this from signal handlers: it only reads.
    let count = unsafe { rb_sys::rb_profile_frames(0, DEPTH as c_int, frames.as_mut_ptr(), lines.as_mut_ptr()) };
    // SAFETY: each frame is on the VM's stack, and its path is nil or a String that it already holds.
    let paths = frames[..count as usize].iter().map(|&frame| unsafe { rb_sys::rb_profile_frame_path(frame) });
    paths.zip(lines).find_map(|(path, line)| gvl.wrap(path).with_bytes(|path| read(path, line))?)
}
