//! `Belay.load`.

use belay_files::{Grouping, about};
use belay_io::Pending;

use super::{deliver, path_of, wanted_device};
use crate::frame::Frame;
use crate::ruby::{Gvl, List, Raise, Result, Value};
use crate::{decode, operand, out_of_memory, wait};

pub fn load<'gvl>(gvl: Gvl<'gvl>, arguments: &[Value<'gvl>]) -> Result<Value<'gvl>> {
    let arguments = signature!("path, device:, mmap:").bind(gvl, "load", None, arguments)?;
    let ((_, path), maps) = (path_of(arguments.first())?, arguments.or("mmap", false, decode::flag)?);
    let device = wanted_device(&arguments)?;
    let loaded = Frame::empty(gvl, "load").run(|frame| {
        let surveyed = await_disk(belay_io::survey(&path, maps)?)?;
        out_of_memory::check_list(surveyed.contents.entries.len(), operand::BYTES_IN_A_LIST)?;
        let memory = frame.attempt(|call| surveyed.find_memory(call))?;
        let (contents, arrays) = await_disk(surveyed.fill(memory)?)?;
        let handle_of = |array| deliver(frame, array, device).map(|it| it.freeze_if(maps));
        let handles = List::try_collect(gvl, arrays.iter().map(handle_of))?;
        Ok(match contents.grouping {
            Grouping::Single => handles.get(0).unwrap_or(gvl.nil()),
            Grouping::Listed => handles.value(),
            Grouping::Named => gvl.hash(contents.entries.iter().map(|entry| &entry.name[..]).zip(handles.iter()))?,
        })
    });
    loaded.map_err(|error| match error {
        Raise::Belay(error) => about(format_args!("cannot load {}", path.display()), error).into(),
        other => other,
    })
}

fn await_disk<T: Send + 'static>(pending: Pending<T>) -> Result<T> {
    wait::until(&pending.signal, None)?;
    Ok(pending.take()?)
}
