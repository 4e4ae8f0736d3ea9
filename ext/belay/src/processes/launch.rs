//! What `Group.launch` needs of the extension. It knows each board by a number.

use std::collections::BTreeMap;
use std::os::fd::IntoRawFd;
use std::sync::Arc;

use belay_core::{Device, bail, error};
use belay_dist::{Board, Group, Segment};
use magnus::RModule;
use parking_lot::Mutex;

use super::{group, with_backpressure};
use crate::decode;
use crate::frame::Frame;
use crate::ruby::{self, Result, Value};

static BOARDS: Mutex<BTreeMap<usize, Arc<Board>>> = Mutex::new(BTreeMap::new());

pub fn init(native: RModule) {
    let methods = [
        ("open_board", method!(1, |_, [size]| open(size))),
        ("join_board", method!(3, |_, arguments| join(arguments))),
        ("note_departure", method!(4, |_, arguments| depart(arguments))),
        ("close_board", method!(1, |_, [board]| close(board))),
        ("anonymous_file", method!(0, |_, []| anonymous_file())),
    ];
    ruby::define_singleton(native, &methods);
}

fn open(size: Value) -> Result<usize> {
    let size = decode::count(size, "the number of ranks")?;
    let (board, mut boards) = (with_backpressure(Device::Cpu, || Board::new(size))?, BOARDS.lock());
    let number = boards.last_key_value().map_or(0, |(last, _)| last + 1);
    boards.insert(number, Arc::new(board));
    Ok(number)
}

fn get(board: Value) -> Result<Arc<Board>> {
    let number = decode::count(board, "board")?;
    Ok(BOARDS.lock().get(&number).cloned().ok_or_else(|| error!(Internal, "internal error: a board is closed"))?)
}

fn close(board: Value) -> Result<()> {
    let number = decode::count(board, "board")?;
    BOARDS.lock().remove(&number);
    Ok(())
}

/// In a new child, which from now on ends with its parent, since only that can tell the others of its death.
fn join([board, rank, parent]: [Value; 3]) -> Result<Value> {
    belay_os::end_with_parent().map_err(|cause| error!(Group, "cannot tie a rank to its parent: {cause}"))?;
    if std::os::unix::process::parent_id() as usize != decode::count(parent, "parent")? {
        bail!(Group, "the process that launched the group has ended");
    }
    let (gvl, board, rank) = (board.gvl(), get(board)?, decode::count(rank, "rank")?);
    let group = Arc::new(Frame::empty(gvl, "launch").attempt(|call| Group::new(call, board.clone().join(rank)))?);
    // Never dropped, since that would tell the peers that this rank has ended.
    std::mem::forget(group.clone());
    Ok(group::wrap(gvl, group))
}

fn depart([board, rank, reason, was_killed]: [Value; 4]) -> Result<()> {
    get(board)?.note_departure(decode::count(rank, "rank")?, &reason.to_text(), was_killed.is_true());
    Ok(())
}

fn anonymous_file() -> Result<i32> {
    Ok(with_backpressure(Device::Cpu, || Segment::anonymous_file("belay-outcome"))?.into_raw_fd())
}
