//! Memory for generated machine code, which is never writable and executable at once.

use std::io;

use crate::posix::checked;

pub struct Executable {
    start: *mut libc::c_void,
    length: usize,
}

// SAFETY: it owns its pages, which nothing writes once it has been made.
unsafe impl Send for Executable {}
// SAFETY: as for `Send`.
unsafe impl Sync for Executable {}

impl Executable {
    /// Fails where the system forbids such memory.
    pub fn new(code: &[u8]) -> io::Result<Self> {
        let (length, flags) = (code.len(), libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a new anonymous mapping replaces nothing.
        let start =
            unsafe { libc::mmap(std::ptr::null_mut(), length, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let pages = Self { start, length };
        // SAFETY: the mapping is this long, and nothing else knows of it.
        checked(unsafe {
            start.cast::<u8>().copy_from_nonoverlapping(code.as_ptr(), length);
            libc::mprotect(start, length, libc::PROT_READ | libc::PROT_EXEC)
        })?;
        Ok(pages)
    }

    pub fn start(&self) -> *const u8 {
        self.start.cast()
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        // SAFETY: the mapping is its own, and whoever runs the code holds on to it meanwhile.
        unsafe { libc::munmap(self.start, self.length) };
    }
}
