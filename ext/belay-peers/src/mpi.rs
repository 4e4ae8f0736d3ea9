//! Open MPI, loaded at run time. Its errors end the whole job, as is its default, so no request outlives its buffers.

use std::ffi::{CStr, c_int, c_void};
use std::ptr::null_mut;
use std::sync::OnceLock;

use belay_core::{Result, bail, error};

use crate::link::{Link, Transport};
use crate::pause::pause;
use crate::span::Span;

/// The ABI of Open MPI 3 to 5.
const LIBRARY: &CStr = c"libmpi.so.40";
const THREAD_SERIALIZED: c_int = 2;
/// Longer spans are sent in pieces: MPI counts in 32 bits, and may copy a whole message within one call.
const MESSAGE_BYTES: usize = 8 << 20;
const TAG: c_int = 0;

/// A communicator, a datatype or a request.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Object(*mut c_void);

// SAFETY: MPI is started so that any one thread at a time may use its objects.
unsafe impl Send for Object {}
// SAFETY: as for `Send`.
unsafe impl Sync for Object {}

type Transfer = unsafe extern "C" fn(*mut u8, c_int, Object, c_int, c_int, Object, *mut Object) -> c_int;

macro_rules! symbols {
    ($($field:ident = $name:literal: $type:ty;)*) => {
        pub(crate) struct Library {
            $($field: $type,)*
        }

        impl Library {
            /// # Safety
            /// `library` is a loaded Open MPI.
            unsafe fn look_up(library: *mut c_void) -> Result<Self> {
                Ok(Self {$(
                    // SAFETY: each type is that of mpi.h's declaration.
                    $field: match unsafe { libc::dlsym(library, $name.as_ptr()) } {
                        missing if missing.is_null() => bail!(Group, "{LIBRARY:?} lacks {:?}; is it Open MPI?", $name),
                        // SAFETY: as above.
                        symbol => unsafe { std::mem::transmute::<*mut c_void, $type>(symbol) },
                    },
                )*})
            }
        }
    };
}

symbols! {
    initialized = c"MPI_Initialized": unsafe extern "C" fn(*mut c_int) -> c_int;
    init_thread = c"MPI_Init_thread": unsafe extern "C" fn(*mut c_int, *mut c_void, c_int, *mut c_int) -> c_int;
    finalize = c"MPI_Finalize": unsafe extern "C" fn() -> c_int;
    rank = c"MPI_Comm_rank": unsafe extern "C" fn(Object, *mut c_int) -> c_int;
    size = c"MPI_Comm_size": unsafe extern "C" fn(Object, *mut c_int) -> c_int;
    send = c"MPI_Isend": Transfer;
    receive = c"MPI_Irecv": Transfer;
    test = c"MPI_Test": unsafe extern "C" fn(*mut Object, *mut c_int, *mut c_void) -> c_int;
    world = c"ompi_mpi_comm_world": Object;
    byte = c"ompi_mpi_byte": Object;
}

static LOADED: OnceLock<Library> = OnceLock::new();

fn load() -> Result<&'static Library> {
    // SAFETY: loading runs the library's initialisers. Its plug-ins need its symbols to be global.
    let library = unsafe { libc::dlopen(LIBRARY.as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL) };
    if library.is_null() {
        bail!(Group, "Group.mpi needs Open MPI ({LIBRARY:?}), and it was not found; on Debian, install openmpi-bin");
    }
    // SAFETY: it has just been loaded, and never will be unloaded.
    unsafe { Library::look_up(library) }.map(|library| LOADED.get_or_init(|| library))
}

fn check(function: &str, result: c_int) -> Result<()> {
    if result == 0 { Ok(()) } else { Err(error!(Group, "{function} failed with MPI's error {result}")) }
}

/// Joins the group that `mpirun` started. Blocks until every rank has called it. A process can join once.
pub fn join() -> Result<Link> {
    // MPI ends the process if it cannot start.
    if ["OMPI_COMM_WORLD_SIZE", "PMIX_RANK"].iter().all(|name| std::env::var_os(name).is_none()) {
        bail!(Group, "Group.mpi needs a process that Open MPI's mpirun started");
    }
    let (mpi, mut is_started, mut level, mut rank, mut size) = (load()?, 0, 0, 0, 0);
    // SAFETY: each call only fills the variables that it is given, and MPI is started before the last two.
    unsafe {
        check("MPI_Initialized", (mpi.initialized)(&mut is_started))?;
        if is_started != 0 {
            bail!(Group, "MPI has already been started in this process, and Belay needs it to itself");
        }
        check("MPI_Init_thread", (mpi.init_thread)(null_mut(), null_mut(), THREAD_SERIALIZED, &mut level))?;
        check("MPI_Comm_rank", (mpi.rank)(mpi.world, &mut rank))?;
        check("MPI_Comm_size", (mpi.size)(mpi.world, &mut size))?;
    }
    if level < THREAD_SERIALIZED {
        bail!(Group, "this Open MPI was built without support for threads");
    }
    Ok(Link::new(rank as usize, size as usize, Transport::Mpi(mpi)))
}

/// Blocks until every rank has called it.
///
/// # Safety
/// This thread joined, and has since seen the link leave.
pub unsafe fn finish() {
    // SAFETY: the caller guarantees that the link has left, after which it never calls MPI again.
    LOADED.get().map(|mpi| unsafe { (mpi.finalize)() });
}

impl Library {
    /// # Safety
    /// As for `Link::exchange`.
    pub async unsafe fn exchange(&self, sends: &mut [Span], receives: &mut [Span]) -> Result<()> {
        let Library { send, receive, test, world, byte, .. } = *self;
        let receives = receives.iter_mut().enumerate().map(|(peer, span)| (receive, peer, span, None));
        let sends = sends.iter_mut().enumerate().map(|(peer, span)| (send, peer, span, None));
        let mut flows: Vec<(Transfer, usize, &mut Span, Option<Object>)> = Vec::from_iter(receives.chain(sends));
        while !flows.is_empty() {
            let mut has_progressed = false;
            for (transfer, peer, span, request) in &mut flows {
                let mut is_done = 0;
                // SAFETY: the caller guarantees that the spans stay valid, and a request is tested only until it ends.
                unsafe {
                    if let Some(request) = request {
                        check("MPI_Test", test(request, &mut is_done, null_mut()))?;
                    } else if span.bytes > 0 {
                        let (piece, request) = (span.take(MESSAGE_BYTES), request.insert(Object(null_mut())));
                        let result = transfer(piece.start, piece.bytes as _, byte, *peer as _, TAG, world, request);
                        check("MPI_Isend or MPI_Irecv", result)?;
                        has_progressed = true;
                    }
                }
                has_progressed |= request.take_if(|_| is_done != 0).is_some();
            }
            flows.retain(|(_, _, span, request)| span.bytes > 0 || request.is_some());
            pause(has_progressed || flows.is_empty()).await;
        }
        Ok(())
    }
}
