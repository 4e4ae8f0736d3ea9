//! What `Group.launch` needs of the extension. It knows each board by a number.

use std::collections::BTreeMap;
use std::os::fd::IntoRawFd;
use std::sync::Arc;

use belay_core::{Device, bail, error};
use belay_dist::{Board, Group, Segment};
use magnus::RModule;
use parking_lot::Mutex;

use super::{group, with_room};
use crate::decode;
use crate::frame::Frame;
use crate::ruby::{self, NIL, Result, TRUE, VALUE};

static BOARDS: Mutex<BTreeMap<usize, Arc<Board>>> = Mutex::new(BTreeMap::new());

pub fn init(native: RModule) {
    let methods = [
        ("open_board", method!(1, |_, [size]| open(size))),
        ("join_board", method!(3, |_, [board, rank, parent]| join(board, rank, parent))),
        ("note_departure", method!(4, |_, [board, rank, reason, was_killed]| depart(board, rank, reason, was_killed))),
        ("close_board", method!(1, |_, [board]| close(board))),
        ("anonymous_file", method!(0, |_, []| anonymous_file())),
    ];
    methods.into_iter().for_each(|(name, method)| ruby::define_singleton(native, name, method));
}

fn open(size: VALUE) -> Result<VALUE> {
    let size = decode::count(size, "the number of ranks")?;
    let (board, mut boards) = (with_room(Device::Cpu, || Board::new(size))?, BOARDS.lock());
    let number = boards.last_key_value().map_or(0, |(last, _)| last + 1);
    boards.insert(number, Arc::new(board));
    Ok(ruby::integer(number))
}

fn get(board: VALUE) -> Result<Arc<Board>> {
    let number = decode::count(board, "board")?;
    Ok(BOARDS.lock().get(&number).cloned().ok_or_else(|| error!(Internal, "internal error: a board is closed"))?)
}

fn close(board: VALUE) -> Result<VALUE> {
    let number = decode::count(board, "board")?;
    BOARDS.lock().remove(&number);
    Ok(NIL)
}

/// In a new child, which from now on ends with its parent, since only that can tell the others of its death.
fn join(board: VALUE, rank: VALUE, parent: VALUE) -> Result<VALUE> {
    belay_os::end_with_parent().map_err(|cause| error!(Group, "cannot tie a rank to its parent: {cause}"))?;
    if std::os::unix::process::parent_id() as usize != decode::count(parent, "parent")? {
        bail!(Group, "the process that launched the group has ended");
    }
    let (board, rank) = (get(board)?, decode::count(rank, "rank")?);
    let group = Arc::new(Frame::new("launch", NIL).attempt(|call| Group::new(call, board.clone().join(rank)))?);
    // Never dropped, since that would tell the peers that this rank has ended.
    std::mem::forget(group.clone());
    Ok(group::wrap(group))
}

fn depart(board: VALUE, rank: VALUE, reason: VALUE, was_killed: VALUE) -> Result<VALUE> {
    let reason = ruby::with_bytes(reason, |bytes| String::from_utf8_lossy(bytes).into_owned()).unwrap_or_default();
    get(board)?.note_departure(decode::count(rank, "rank")?, &reason, was_killed == TRUE);
    Ok(NIL)
}

fn anonymous_file() -> Result<VALUE> {
    let file = with_room(Device::Cpu, || Segment::anonymous_file("belay-outcome"))?;
    Ok(ruby::integer(file.into_raw_fd() as usize))
}
