//! Where a file's bytes come from: a path, or an IO.

use std::fmt::Display;

use belay_core::{bail, error};
use belay_files::about;
use belay_io::{Origin, Pending};
use belay_tensor::memory;

use super::path_of;
use crate::frame::Frame;
use crate::ruby::{self, Raise, Result, Value};
use crate::{out_of_memory, wait};

/// The most that an IO is asked for at once.
const READ_BYTES: usize = 1 << 20;

/// A kind of file.
#[derive(Clone, Copy)]
pub struct Kind {
    pub verb: &'static str,
    /// Given its first bytes, how many to read in all before asking again. `None` is all that there are.
    pub bytes_wanted: fn(&[u8]) -> belay_core::Result<Option<u64>>,
}

/// Runs a call on a path or on what an IO gives, and names that in its errors. If it `prefers_path`, a File at its start
/// counts as a path.
pub fn with_origin<'gvl>(
    operation: &'static str,
    kind: Kind,
    source: Value<'gvl>,
    prefers_path: bool,
    body: impl FnOnce(&Frame<'gvl>, Origin) -> Result<Value<'gvl>>,
) -> Result<Value<'gvl>> {
    let path = (!is_stream(source, prefers_path)?).then(|| path_of(source)).transpose()?.map(|(_, path)| path);
    let outcome = Frame::empty(source.gvl(), operation).run(|frame| {
        frame.refuse_if_traced("read a file")?;
        let origin = match &path {
            Some(path) => Origin::Path(path.clone()),
            None => match read(source, kind)? {
                bytes if bytes.is_empty() => bail!(Format, "it is at its end; does it need a rewind?"),
                bytes => Origin::Bytes(bytes),
            },
        };
        body(frame, origin)
    });
    match path {
        Some(path) => naming(format_args!("cannot {} {}", kind.verb, path.display()), outcome),
        None => naming(format_args!("cannot {} from {source}", kind.verb), outcome),
    }
}

fn is_stream(source: Value, prefers_path: bool) -> Result<bool> {
    if source.is_string() || !source.responds_to(c"read")? {
        return Ok(false);
    }
    let is_path = || ruby::call_belay("Input", "path?", (source, prefers_path));
    if is_path()? {
        return Ok(false);
    }
    // A queued save may be about to replace the file that it has open.
    if source.responds_to(c"to_path")? && source.call("to_path", ())?.is_string() {
        await_disk(belay_io::earlier_saves(&path_of(source)?.1)?)?;
    }
    is_path().map(|is_path: bool| !is_path)
}

/// Puts what could not be done before the message of one of Belay's errors.
pub fn naming<T>(subject: impl Display, outcome: Result<T>) -> Result<T> {
    outcome.map_err(|error| if let Raise::Belay(error) = error { about(subject, error).into() } else { error })
}

/// One file's bytes. They may take half of `memory_limit`, since its arrays need as much again.
fn read(io: Value, kind: Kind) -> Result<Vec<u8>> {
    let (mut bytes, limit) = (Vec::new(), memory::limit() / 2);
    let too_long = || {
        error!(Format, "it has more than {limit} bytes, which is half of memory_limit; {} it by its path", kind.verb)
    };
    let mut wanted = Some(0);
    loop {
        if wanted.is_some_and(|end| end <= bytes.len() as u64) {
            wanted = (kind.bytes_wanted)(&bytes)?;
        }
        let count = match wanted {
            Some(end) if end <= bytes.len() as u64 => return Ok(bytes),
            Some(end) if end > limit as u64 => return Err(too_long().into()),
            Some(end) => READ_BYTES.min(end as usize - bytes.len()),
            None => READ_BYTES,
        };
        if bytes.capacity() - bytes.len() < count {
            let more = count.max(bytes.len() / 4);
            out_of_memory::check_list(more, 1)?;
            bytes
                .try_reserve_exact(more)
                .map_err(|_| error!(Exhausted, "the system refused to allocate {more} bytes"))?;
        }
        let Some(piece) = io.call("read", (count,))?.unless_nil() else { return Ok(bytes) };
        match piece.with_bytes(<[u8]>::len) {
            Some(0) => return Ok(bytes),
            Some(length) if length <= count => piece.with_bytes(|piece| bytes.extend_from_slice(piece)),
            _ => bail!(Type, "its read({count}) gave {piece}, not a String of at most that size"),
        };
        if bytes.len() > limit {
            return Err(too_long().into());
        }
        ruby::check_interrupts()?;
    }
}

pub fn await_disk<T: Send + 'static>(pending: Pending<T>) -> Result<T> {
    wait::until(&pending.signal, None)?;
    Ok(pending.take()?)
}
