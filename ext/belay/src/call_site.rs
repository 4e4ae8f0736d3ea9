//! The place in the program that made a queued call.

use std::ffi::c_int;
use std::fmt::Write;
use std::sync::OnceLock;

use belay_core::error;
use magnus::RModule;

use crate::ruby::{self, Gvl};

/// The folder of Belay's own Ruby code, which makes calls on the program's behalf.
static OWN_FOLDER: OnceLock<Box<[u8]>> = OnceLock::new();

pub fn init(native: RModule) {
    let skip_frames_under = method!(1, |_, [folder]| {
        let folder = folder.with_bytes(|bytes| bytes.into()).ok_or_else(|| error!(Type, "expected a String"))?;
        OWN_FOLDER.get_or_init(|| folder);
        Ok(())
    });
    ruby::define_singleton(native, &[("skip_frames_under", skip_frames_under)]);
}

/// Appends `file:line`. Makes no Ruby object, as it may run under the engine's lock.
pub fn describe(gvl: Gvl, text: &mut String) {
    let is_own = |path: &[u8]| OWN_FOLDER.get().is_some_and(|folder| path.starts_with(folder));
    // The methods that Ruby defines in Ruby are passed over too.
    let is_outside = |path: &[u8]| !is_own(path) && !path.starts_with(b"<internal:");
    ruby::with_caller(gvl, |path, line| {
        if !is_own(path)
            || ruby::find_caller(gvl, |path, line| is_outside(path).then(|| append(text, path, line))).is_none()
        {
            append(text, path, line);
        }
    });
}

fn append(text: &mut String, path: &[u8], line: c_int) {
    let _ = write!(text, "{}:{line}", String::from_utf8_lossy(path));
}
