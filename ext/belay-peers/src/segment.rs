//! Shared memory with no name in any file system, so that it ends with the last process that has it.
//!
//! A segment is a sealed file in memory, which only the same user can open. An importer holds a shared lock on it,
//! which tells the creator whether it has importers, however they end.

use std::fs::{File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use belay_core::{Error, ErrorKind, Result, error};
use belay_files::handle::Base;
use belay_os::{Held, Unreachable};
use memmap2::{MmapOptions, MmapRaw};

const HEADER_BYTES: usize = 4096;

/// What its creator says that a segment stands for.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Label {
    /// One more than the dtype's place in `DType::ALL`, so 0 if it is no array.
    pub dtype: u32,
    pub is_on_gpu: u32,
    pub length: u64,
    pub gpu: [u8; 16],
    pub gpu_handle: [u8; 64],
}

#[repr(C)]
struct Header {
    label: Label,
    is_withdrawn: AtomicU32,
}

pub struct Segment {
    map: MmapRaw,
    file: File,
    token: [u8; 16],
    /// The process that made it, if that is this one or one that it was forked from.
    creator: Option<u32>,
}

/// The digit is the version of the header.
fn name_of(token: [u8; 16]) -> String {
    format!("belay1-{:032x}", u128::from_be_bytes(token))
}

/// Running out of memory or descriptors is `MemoryFull`, since a collection may close other segments.
fn failed(step: &str) -> impl Fn(io::Error) -> Error {
    move |cause| {
        let message = format!("cannot {step} shared memory");
        match cause.raw_os_error().unwrap_or(libc::EIO) {
            libc::EMFILE | libc::ENFILE | libc::ENOMEM => error!(MemoryFull, "{message}: {cause}"),
            number => Error::new(ErrorKind::System(number), message),
        }
    }
}

impl Segment {
    /// Whether a process can map a segment that it did not inherit.
    pub const CAN_BE_OPENED: bool = belay_os::CAN_OPEN_HELD;

    /// It holds zeros.
    pub fn create(bytes: usize) -> Result<Self> {
        let token = belay_os::random_token().map_err(failed("name"))?;
        let file = Self::anonymous_file(&name_of(token))?;
        file.set_len((HEADER_BYTES + bytes) as u64).map_err(failed("allocate"))?;
        file.set_permissions(Permissions::from_mode(0o600)).map_err(failed("protect"))?;
        belay_os::seal(&file).map_err(failed("seal"))?;
        Self::map(file, token, Some(std::process::id()))
    }

    /// An empty file in memory.
    pub fn anonymous_file(name: &str) -> Result<File> {
        belay_os::memory_file(name).map_err(failed("create"))
    }

    /// Errs unless the base's process has that very segment open. It opens nothing.
    pub fn check(base: &Base) -> Result<()> {
        with_held(base, |held| held.check())
    }

    pub fn open(base: &Base) -> Result<Self> {
        let file = with_held(base, |held| held.open())?;
        if file.metadata().map_err(failed("inspect"))?.len() < HEADER_BYTES as u64 {
            return Err(open_error(base, Unreachable::Unsealed));
        }
        file.try_lock_shared().map_err(|_| open_error(base, Unreachable::Gone))?;
        Self::map(file, base.token, None)
    }

    fn map(file: File, token: [u8; 16], creator: Option<u32>) -> Result<Self> {
        Ok(Self { map: MmapOptions::new().map_raw(&file).map_err(failed("map"))?, file, token, creator })
    }

    /// By which other processes find it, for as long as this one has it.
    pub fn base(&self) -> Base {
        Base { process: std::process::id(), descriptor: self.file.as_raw_fd() as u32, token: self.token }
    }

    /// Aligned to a page of 4 KiB.
    pub fn start(&self) -> *mut u8 {
        self.map.as_mut_ptr().wrapping_add(HEADER_BYTES)
    }

    pub fn bytes(&self) -> usize {
        self.map.len() - HEADER_BYTES
    }

    fn header(&self) -> *mut Header {
        self.map.as_mut_ptr().cast()
    }

    pub fn label(&self) -> Label {
        // SAFETY: the header is mapped, and any bytes are a label.
        unsafe { (&raw const (*self.header()).label).read_volatile() }
    }

    /// Before its base is given to anybody.
    pub fn set_label(&self, label: Label) {
        // SAFETY: the header is mapped.
        unsafe { (&raw mut (*self.header()).label).write_volatile(label) }
    }

    fn withdrawal(&self) -> &AtomicU32 {
        // SAFETY: the header is mapped for as long as this lives.
        unsafe { &(*self.header()).is_withdrawn }
    }

    /// Tells importers that its creator no longer uses it. In any other process this does nothing.
    pub fn withdraw(&self) {
        if self.creator == Some(std::process::id()) {
            self.withdrawal().store(1, SeqCst);
        }
    }

    pub fn is_withdrawn(&self) -> bool {
        self.withdrawal().load(SeqCst) != 0
    }

    /// Whether it has no importer. If so, it can never have one again.
    pub fn shut_out_importers(&self) -> bool {
        self.file.try_lock().is_ok()
    }
}

fn with_held<T>(base: &Base, attempt: impl FnOnce(Held) -> std::result::Result<T, Unreachable>) -> Result<T> {
    let held = Held { process: base.process, descriptor: base.descriptor, name: &name_of(base.token) };
    attempt(held).map_err(|cause| open_error(base, cause))
}

fn open_error(Base { process, .. }: &Base, cause: Unreachable) -> Error {
    match cause {
        Unreachable::Gone => error!(Format, "it is stale: process {process} has ended, or no longer has the array"),
        Unreachable::ProcessOfAnotherUser => {
            error!(Format, "its process {process} belongs to another user, or has changed its user")
        }
        Unreachable::FileOfAnotherUser => error!(Format, "it belongs to another user"),
        Unreachable::Unsealed => error!(Format, "it does not name one of Belay's segments"),
        Unreachable::Unsupported => {
            error!(
                Format,
                "only Linux can map the memory of process {process}; share the array before the fork instead"
            )
        }
        Unreachable::System(cause) => failed("open")(cause),
    }
}
