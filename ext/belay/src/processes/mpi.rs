//! Joining and leaving the ranks that `mpirun` started. Both block, and MPI wants them done by one thread.

use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};

use belay_core::error;
use belay_dist::{Group, Link, mpi};
use belay_tensor::engine::pause::Active;
use belay_tensor::engine::{self, Signal, guarded};
use magnus::RModule;
use parking_lot::Mutex;

use super::group;
use crate::frame::Frame;
use crate::ruby::{self, Gvl, Result, Value};
use crate::{reading, wait};

static SESSION: Mutex<Option<Arc<Session>>> = Mutex::new(None);

struct Session {
    process: u32,
    joined: Signal,
    link: Mutex<Option<belay_core::Result<Link>>>,
    group: Mutex<Option<belay_core::Result<Arc<Group>>>>,
    /// Tells the thread that the link has left.
    stop: Sender<()>,
    finished: Signal,
}

pub fn init(native: RModule) {
    ruby::define_singleton(native, &[("join_mpi", method!(0, |this, []| join(this.gvl())))]);
    ruby::define_singleton(native, &[("leave_mpi", method!(0, |this, []| leave(this.gvl())))]);
}

#[allow(unsafe_code)]
fn begin() -> Result<Arc<Session>> {
    let (stop, stopped) = channel();
    let (joined, link, group, finished) = Default::default();
    let session = Arc::new(Session { process: std::process::id(), joined, link, group, stop, finished });
    let shared = session.clone();
    let run = move |starting| {
        drop(starting);
        let link = guarded(mpi::join);
        let (has_joined, active) = (link.is_ok(), Active::enter());
        *shared.link.lock() = Some(link);
        shared.joined.fire();
        drop(active);
        if has_joined && stopped.recv().is_ok() {
            // SAFETY: this thread joined, and is told to stop only once the link has left.
            unsafe { mpi::finish() };
            let _active = Active::enter();
            shared.finished.fire();
        }
    };
    engine::spawn("belay-mpi", run).map_err(|cause| error!(Group, "cannot start a thread for MPI: {cause}"))?;
    Ok(SESSION.lock().insert(session).clone())
}

/// A call that is interrupted can be made again.
fn join(gvl: Gvl) -> Result<Value> {
    let known = SESSION.lock().clone();
    let session = known.map_or_else(begin, Ok)?;
    if session.process != std::process::id() {
        return Err(error!(Group, "Group.mpi cannot be used in a process that was forked after it was called").into());
    }
    wait::until(&session.joined, None)?;
    let group = Frame::empty(gvl, "mpi").attempt(|call| {
        let new = || Ok(Arc::new(Group::new(call, session.link.lock().take().expect("the thread has answered")?)?));
        session.group.lock().get_or_insert_with(new).clone()
    })?;
    Ok(group::wrap(gvl, group))
}

/// Returns once every rank has left.
fn leave(gvl: Gvl) -> Result<()> {
    let Some(session) = SESSION.lock().clone().filter(|session| session.process == std::process::id()) else {
        return Ok(());
    };
    let Some(Ok(group)) = session.group.lock().clone() else { return Ok(()) };
    reading::wait(Frame::empty(gvl, "exit").compute(|call| group.leave(call))?, &[])?;
    let _ = session.stop.send(());
    wait::blocking(&session.finished, None)
}
