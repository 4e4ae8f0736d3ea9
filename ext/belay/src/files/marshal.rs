//! An array as Strings for Marshal. Other threads run between one piece and the next.

use std::collections::HashSet;

use belay_core::{Device, ErrorKind, error};
use belay_files::about;
use belay_files::marshal::{Header, Unpacker};
use belay_tensor::storage::Uninit;

use super::{deliver, export};
use crate::frame::Frame;
use crate::ruby::{self, Gvl, List, Raise, Result, Value};
use crate::{device, out_of_memory, reading};

/// The most that the lists of `unpack` take for each piece.
const BYTES_PER_PIECE: usize = 64;

pub fn pack(this: Value) -> Result<Value> {
    Frame::run_on("Marshal.dump", this, |frame, array| {
        reading::check_size(array, array.nbytes())?;
        let header = Header { dtype: array.dtype(), shape: array.shape().into(), device: array.device().index() as _ };
        let (memory, pieces) = (export(frame, array)?, List::with_capacity(this.gvl(), 1));
        header.pack(memory.bytes()?, |parts| {
            pieces.push(this.gvl().binary(&parts)?);
            ruby::check_interrupts()
        })?;
        Ok(pieces.value())
    })
}

pub fn unpack<'gvl>(first: Value<'gvl>, later: Value<'gvl>) -> Result<Value<'gvl>> {
    let context = |error| about("cannot load a marshalled Belay::NDArray", error);
    let damaged = || context(error!(Format, "it is damaged: its pieces are not Strings"));
    Frame::empty(first.gvl(), "Marshal.load").run(|frame| {
        let later = later.as_list().ok_or_else(damaged)?;
        out_of_memory::check_list(later.len(), BYTES_PER_PIECE)?;
        // Marshal can name one String many times, and so claim far more bytes than it holds.
        let mut distinct = HashSet::from([first]);
        if !later.iter().all(|piece| distinct.insert(piece)) {
            return Err(context(error!(Format, "it is damaged: a piece is repeated")).into());
        }
        let lengths = later.iter().map(|piece| piece.with_bytes(<[u8]>::len)).collect::<Option<Vec<_>>>();
        let unpacker = lengths.and_then(|lengths| first.with_bytes(|first| Unpacker::new(first, &lengths)));
        let mut unpacker = unpacker.ok_or_else(damaged)?.map_err(context)?;
        let Header { dtype, shape, device } = unpacker.header.clone();
        let mut uninit = frame.attempt(|_| Uninit::new(&shape, dtype))?;
        for piece in [first].into_iter().chain(later.iter()) {
            let taken = piece.with_bytes(|piece| unpacker.take(piece, uninit.bytes_mut()));
            taken.ok_or_else(damaged)?.map_err(context)?;
            ruby::check_interrupts()?;
        }
        unpacker.finish(uninit.bytes_mut()).map_err(context)?;
        deliver(frame, &uninit.into_array(), usable(first.gvl(), device)?)
    })
}

/// The device that it was dumped from, or the CPU where this process cannot use that.
fn usable(gvl: Gvl, index: u16) -> Result<Device> {
    let Some(gpu @ Device::Cuda(_)) = Device::from_index(index as usize) else { return Ok(Device::Cpu) };
    match device::open(gvl.value(gpu.to_string()), "device") {
        Err(Raise::Belay(error)) if error.kind() == ErrorKind::Device => Ok(Device::Cpu),
        opened => opened,
    }
}
