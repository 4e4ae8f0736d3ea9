//! `Belay.load` and `Belay.metadata`.

use belay_core::{DType, bail, error};
use belay_files::{Entry, Grouping, TimeDTypes, about};
use belay_io::{Loaded, Origin, Pending};
use belay_tensor::memory;

use super::{columns, deliver, path_of, wanted_device};
use crate::frame::Frame;
use crate::ruby::{self, Gvl, List, Raise, Result, Value};
use crate::{decode, operand, out_of_memory, wait};

/// The most that an IO is asked for at once.
const READ_BYTES: usize = 1 << 20;

pub fn load<'gvl>(gvl: Gvl<'gvl>, arguments: &[Value<'gvl>]) -> Result<Value<'gvl>> {
    let arguments = signature!("source, device:, mmap:, dtypes:").bind(gvl, "load", None, arguments)?;
    let (maps, device) = (arguments.or("mmap", false, decode::flag)?, wanted_device(&arguments)?);
    let dtypes = columns::time_dtypes(&arguments)?;
    with_origin("load", arguments.first(), maps, |frame, origin| {
        let surveyed = await_disk(belay_io::survey(origin, maps, dtypes)?)?;
        let entries = &surveyed.contents.entries;
        out_of_memory::check_list(entries.len(), operand::BYTES_IN_A_LIST)?;
        let texts = entries.iter().filter(|entry| entry.is_text());
        columns::check_strings(texts.map(|entry| (&entry.shape[..entry.shape.len() - 1], entry.nbytes())))?;
        let memory = frame.attempt(|call| surveyed.find_memory(call))?;
        let (contents, loaded) = await_disk(surveyed.fill(memory)?)?;
        let values = contents.entries.iter().zip(loaded).map(|(entry, loaded)| match loaded {
            Loaded::Array(array) => deliver(frame, &array, device).map(|it| it.freeze_if(maps)),
            Loaded::Text(mut elements) => strings(gvl, entry, elements.bytes_mut()),
        });
        let values = List::try_collect(gvl, values)?;
        let field = |at: usize, depth: usize| contents.entries[at].fields.get(depth).map(|name| &**name);
        match contents.grouping {
            Grouping::Listed => Ok(values.value()),
            Grouping::Single => columns::by_name(values, &field),
            Grouping::Named => columns::by_name(values, &|at, depth| match depth {
                0 => Some(&*contents.entries[at].name),
                _ => field(at, depth - 1),
            }),
        }
    })
}

pub fn metadata(source: Value) -> Result<Value> {
    with_origin("metadata", source, false, |_, origin| {
        let metadata = await_disk(belay_io::survey(origin, false, TimeDTypes::default())?)?.contents.metadata?;
        source.gvl().hash(metadata.iter().map(|(key, text)| (&key[..], &text[..])))
    })
}

/// Runs a call on a path or on what an IO gives, and names that in its errors.
fn with_origin<'gvl>(
    operation: &'static str,
    source: Value<'gvl>,
    maps: bool,
    body: impl FnOnce(&Frame<'gvl>, Origin) -> Result<Value<'gvl>>,
) -> Result<Value<'gvl>> {
    let is_stream =
        !source.is_string() && source.responds_to(c"read")? && !ruby::call_belay("Input", "path?", (source, maps))?;
    let path = (!is_stream).then(|| path_of(source)).transpose()?.map(|(_, path)| path);
    let outcome = Frame::empty(source.gvl(), operation).run(|frame| {
        frame.refuse_if_traced("read a file")?;
        let origin = match &path {
            Some(path) => Origin::Path(path.clone()),
            None => match read(source)? {
                bytes if bytes.is_empty() => bail!(Format, "it is at its end; does it need a rewind?"),
                bytes => Origin::Bytes(bytes),
            },
        };
        body(frame, origin)
    });
    outcome.map_err(|error| match (error, path) {
        (Raise::Belay(error), Some(path)) => about(format_args!("cannot load {}", path.display()), error).into(),
        (Raise::Belay(error), None) => about(format_args!("cannot load from {source}"), error).into(),
        (other, _) => other,
    })
}

/// One file's bytes. They may take half of `memory_limit`, since its arrays need as much again.
fn read(io: Value) -> Result<Vec<u8>> {
    let (mut bytes, limit) = (Vec::new(), memory::limit() / 2);
    let too_long =
        || error!(Format, "it has more than {limit} bytes, which is half of memory_limit; load it by its path");
    let mut wanted = Some(0);
    loop {
        if wanted.is_some_and(|end| end <= bytes.len() as u64) {
            wanted = belay_files::bytes_wanted(&bytes)?;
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

/// NumPy's strings, without the zeros that pad them.
fn strings<'gvl>(gvl: Gvl<'gvl>, entry: &Entry, elements: &[u8]) -> Result<Value<'gvl>> {
    let (layout, size) = (entry.layout(), entry.dtype.size());
    let (&width, shape) = entry.shape.split_last().expect("text has an axis of characters");
    columns::nested(gvl, shape, &layout.strides, 0, &|offset| {
        let padded = if width == 0 { &[] } else { &elements[offset * size..][..width * size] };
        let bytes =
            &padded[..padded.iter().rposition(|&byte| byte != 0).map_or(0, |at| (at + 1).next_multiple_of(size))];
        if entry.dtype == DType::U8 {
            return gvl.text_or_binary(bytes);
        }
        out_of_memory::check_list(bytes.len(), 2)?;
        let characters = bytes.as_chunks().0.iter().filter_map(|code| char::from_u32(u32::from_le_bytes(*code)));
        gvl.text_or_binary(characters.collect::<String>().as_bytes())
    })
}

fn await_disk<T: Send + 'static>(pending: Pending<T>) -> Result<T> {
    wait::until(&pending.signal, None)?;
    Ok(pending.take()?)
}
