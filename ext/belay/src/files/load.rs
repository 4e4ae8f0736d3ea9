//! `Belay.load`.

use belay_files::{Grouping, about};
use belay_io::Pending;
use magnus::rb_sys::AsRawValue;

use super::{deliver, path_of, wanted_device};
use crate::decode::{self, Signature};
use crate::frame::Frame;
use crate::ruby::{self, List, NIL, Raise, Result, VALUE};
use crate::{operand, out_of_memory, wait};

pub fn load(arguments: &[VALUE]) -> Result<VALUE> {
    let signature = Signature::parse("path, device:, mmap:");
    let arguments = signature.bind("load", None, arguments)?;
    let ((_, path), maps) = (path_of(arguments.first())?, arguments.or("mmap", false, decode::flag)?);
    let device = wanted_device(&arguments)?;
    let loaded = Frame::run("load", None, |frame| {
        let surveyed = await_disk(belay_io::survey(&path, maps)?)?;
        out_of_memory::check_room(surveyed.contents.entries.len(), operand::BYTES_IN_A_LIST)?;
        let memory = frame.attempt(|call| surveyed.find_memory(call))?;
        let (contents, arrays) = await_disk(surveyed.fill(memory)?)?;
        let handle_of = |array| deliver(frame, array, device).map(|it| if maps { ruby::freeze(it) } else { it });
        let handles = List::try_collect(arrays.iter().map(handle_of))?;
        Ok(match contents.grouping {
            Grouping::Single => handles.get(0).unwrap_or(NIL),
            Grouping::Listed => handles.raw(),
            Grouping::Named => {
                let pairs = contents.entries.iter().zip(handles.iter());
                let mut pairs =
                    pairs.map(|(entry, handle)| Ok::<_, magnus::Error>((&entry.name[..], ruby::value(handle))));
                ruby::building(|| Ok(ruby::api().hash_try_from_iter(&mut pairs)?.as_raw()))?
            }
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
