//! An array as Strings for Marshal. Other threads run between one piece and the next.

use std::collections::HashSet;

use belay_core::{Device, ErrorKind, error};
use belay_files::about;
use belay_files::marshal::{Header, Unpacker};
use belay_io::Blank;
use magnus::rb_sys::AsRawValue;

use super::{borrow, deliver};
use crate::frame::Frame;
use crate::ruby::{self, List, Raise, Result, VALUE};
use crate::{device, handle, out_of_memory, reading};

/// The most that the lists of `unpack` take for each piece.
const BYTES_PER_PIECE: usize = 64;

pub fn pack(this: VALUE) -> Result<VALUE> {
    Frame::run("Marshal.dump", None, |frame| {
        frame.retain(this)?;
        let array = handle::get(&this)?;
        reading::check_size(array, array.nbytes())?;
        let header = Header { dtype: array.dtype(), shape: array.shape().into(), device: array.device().index() as _ };
        let (loan, pieces) = (borrow(frame, |call| array.lend_or_copy(call))?, List::with_capacity(1));
        header.pack(loan.bytes()?, |parts| {
            pieces.push(ruby::binary(&parts)?);
            ruby::check_interrupts()
        })?;
        Ok(pieces.raw())
    })
}

pub fn unpack(first: VALUE, later: VALUE) -> Result<VALUE> {
    let context = |error| about("cannot load a marshalled Belay::NDArray", error);
    let damaged = || context(error!(Format, "it is damaged: its pieces are not Strings"));
    Frame::run("Marshal.load", None, |frame| {
        let later = List::of(later).ok_or_else(damaged)?;
        out_of_memory::check_room(later.len(), BYTES_PER_PIECE)?;
        // Marshal can name one String many times, and so claim far more bytes than it holds.
        let mut distinct = HashSet::from([first]);
        if !later.iter().all(|piece| distinct.insert(piece)) {
            return Err(context(error!(Format, "it is damaged: a piece is repeated")).into());
        }
        let lengths = later.iter().map(|piece| ruby::with_bytes(piece, <[u8]>::len)).collect::<Option<Vec<_>>>();
        let unpacker = lengths.and_then(|lengths| ruby::with_bytes(first, |first| Unpacker::new(first, &lengths)));
        let mut unpacker = unpacker.ok_or_else(damaged)?.map_err(context)?;
        let Header { dtype, shape, device } = unpacker.header.clone();
        let mut blank = frame.attempt(|_| Blank::new(&shape, dtype))?;
        for piece in [first].into_iter().chain(later.iter()) {
            let taken = ruby::with_bytes(piece, |piece| unpacker.take(piece, blank.bytes_mut()));
            taken.ok_or_else(damaged)?.map_err(context)?;
            ruby::check_interrupts()?;
        }
        unpacker.finish(blank.bytes_mut()).map_err(context)?;
        deliver(frame, &blank.into_array(), usable(device)?)
    })
}

/// The device that it was dumped from, or the CPU where this process cannot use that.
fn usable(index: u16) -> Result<Device> {
    let Some(gpu @ Device::Cuda(_)) = Device::from_index(index as usize) else { return Ok(Device::Cpu) };
    match device::open(ruby::api().str_new(&gpu.to_string()).as_raw(), "device") {
        Err(Raise::Belay(error)) if error.kind() == ErrorKind::Device => Ok(Device::Cpu),
        opened => opened,
    }
}
