//! The functions of `linux` for any other Unix. Hints to the scheduler and the pager do nothing.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::os::unix::process::parent_id;
use std::path::Path;
use std::time::Duration;

use crate::{Held, Unreachable, temporary_name, without_signals};

pub const CAN_OPEN_HELD: bool = false;

pub fn current_core() -> Option<usize> {
    None
}

pub fn move_away_from(_cores: impl Iterator<Item = usize>) -> bool {
    false
}

pub fn yield_to_callers() {}

pub fn advise_huge_pages(_start: *mut u8, _bytes: usize) {}

pub fn stop_new_malloc_arenas() {}

pub fn trim_malloc() {}

pub fn container_memory() -> Option<usize> {
    None
}

pub fn memory_below_caps() -> Option<usize> {
    None
}

pub fn end_with_parent() -> io::Result<()> {
    let parent = parent_id();
    let watch = move || {
        while parent_id() == parent {
            std::thread::sleep(Duration::from_millis(100));
        }
        // SAFETY: it ends this process.
        unsafe { libc::kill(libc::getpid(), libc::SIGKILL) };
    };
    without_signals(|| std::thread::Builder::new().name("belay-parent".into()).spawn(watch)).map(drop)
}

pub fn create_nameless(_options: &OpenOptions, _folder: &Path) -> Option<File> {
    None
}

pub fn give_name(_file: &File, _path: &Path) -> io::Result<()> {
    Err(io::Error::from_raw_os_error(libc::ENOTSUP))
}

/// A temporary file, whose name is removed at once.
pub fn memory_file(name: &str) -> io::Result<File> {
    let path = std::env::temp_dir().join(format!("{}-{name}", temporary_name()));
    let file = File::options().read(true).write(true).create_new(true).mode(0o600).open(&path)?;
    fs::remove_file(path).map(|()| file)
}

/// Only this process and its forks have the file, and Belay never changes its length. But it is on a disk, and a write to
/// a mapped hole crashes if that is full. So this takes the space now, by writing the zeros that the file holds.
pub fn seal(file: &File) -> io::Result<()> {
    const PIECE: usize = 1 << 20;
    let length = file.metadata()?.len() as usize;
    let zeros = vec![0; PIECE.min(length)];
    (0..length).step_by(PIECE).try_for_each(|at| file.write_all_at(&zeros[..PIECE.min(length - at)], at as u64))
}

impl Held<'_> {
    /// There is no way to tell, and a file that this process has inherited stays usable whatever its creator does.
    pub fn check(&self) -> Result<(), Unreachable> {
        Ok(())
    }

    /// Nobody opens a file that their process still has, so one of this process's own is gone.
    pub fn open(&self) -> Result<File, Unreachable> {
        Err(if self.process == std::process::id() { Unreachable::Gone } else { Unreachable::Unsupported })
    }
}
