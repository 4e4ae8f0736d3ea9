//! Memory that several processes map. Each buffer is a whole allocation, since a handle exposes all of one.

use std::ffi::c_char;
use std::sync::Arc;

use belay_core::{Reservation, Result, bail};
use cudarc::driver::sys::{self, CUipcMem_flags::CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS, CUipcMemHandle};

use super::buffer::Buffer;
pub use super::mappings::{Guard, Handle, sweep};
use super::mappings::{Mapping, mappings};
use super::pool::SEGMENT;
use crate::driver::{self, call};
use crate::gpu::opened;
use crate::thread::on_own_thread;

/// Names a GPU in every process, whatever its ordinal there.
pub type Identity = [u8; 16];

/// Runs `body` on a thread that may call the driver.
pub fn aside<T: Send>(body: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    on_own_thread(body)
}

/// The reservation is the caller's to drop, though importers may keep the memory from being freed for longer.
pub fn export(ordinal: u8, bytes: usize, guard: Guard) -> Result<(Arc<Buffer>, Handle, [Reservation; 2])> {
    let pool = &opened(ordinal)?.memory;
    // Only allocated memory can be in its way, since the ops that have reserved more may be waiting for this collective.
    let counted = [pool.budget.allocate(bytes)?, pool.budget.reserve_regardless(bytes)];
    pool.note_growth(bytes);
    let block = pool.allocate_whole(bytes.max(1).next_multiple_of(SEGMENT))?;
    let (buffer, mut handle) = (Buffer::unpooled(pool, block, bytes), CUipcMemHandle { reserved: [0; _] });
    // SAFETY: the address is the base of a live allocation, and the call only fills the variable.
    let exported = unsafe { call!(pool.context, cuIpcGetMemHandle(&mut handle, block.range().start)) };
    let handle = handle.reserved.map(|byte| byte as u8);
    // SAFETY: the list calls it once no buffer or stream uses the memory, and the guard says that no other process does.
    let free = |buffer: &Buffer| unsafe { buffer.pool().free(buffer.range()) };
    mappings().push(Mapping { buffer: buffer.clone(), handle, guard, let_go: free });
    exported.map(|()| (buffer, handle, counted))
}

/// Maps a handle in this GPU's context, unless it is mapped or was exported there.
///
/// # Safety
/// The handle's allocation has `bytes`, and is not freed until the guard is dropped.
pub unsafe fn open(ordinal: u8, handle: Handle, bytes: usize, guard: Guard) -> Result<Arc<Buffer>> {
    let (pool, mut mappings) = (&opened(ordinal)?.memory, mappings());
    if let Some(known) = mappings.iter().find(|it| it.handle == handle && Arc::ptr_eq(it.buffer.pool(), pool)) {
        return Ok(known.buffer.clone());
    }
    let (mut base, raw) = (0, CUipcMemHandle { reserved: handle.map(|byte| byte as c_char) });
    // SAFETY: the caller guarantees the handle, and the call only fills the variable.
    unsafe { call!(pool.context, cuIpcOpenMemHandle_v2(&mut base, raw, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS as u32)) }?;
    let buffer = Buffer::unpooled(pool, pool.register(base, bytes.max(1))?, bytes);
    let close = |buffer: &Buffer| {
        let (pool, range) = (buffer.pool(), buffer.range());
        // SAFETY: this is the base that the driver gave, and the list calls this once nothing uses the memory.
        pool.unregister(range.clone(), || unsafe { call!(pool.context, cuIpcCloseMemHandle(range.start)) })
    };
    mappings.push(Mapping { buffer: buffer.clone(), handle, guard, let_go: close });
    Ok(buffer)
}

/// The driver must have been initialised.
pub fn identity(ordinal: u8) -> Result<Identity> {
    let (mut device, mut uuid) = (0, sys::CUuuid { bytes: [0; _] });
    // SAFETY: each call only fills the variable that it is given.
    unsafe {
        driver::check("cuDeviceGet", sys::cuDeviceGet(&mut device, ordinal.into()))?;
        driver::check("cuDeviceGetUuid_v2", sys::cuDeviceGetUuid_v2(&mut uuid, device))?;
    }
    Ok(uuid.bytes.map(|byte| byte as u8))
}

/// This process's ordinal for a GPU. It starts the driver, and opens no GPU.
pub fn find(wanted: Identity) -> Result<usize> {
    crate::gpu::start(None, || {
        for ordinal in 0..driver::count() {
            if identity(ordinal as u8)? == wanted {
                return Ok(ordinal);
            }
        }
        bail!(Device, "it is on a GPU that this process cannot see; check CUDA_VISIBLE_DEVICES")
    })
}
