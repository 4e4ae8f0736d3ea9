//! `Belay.load` and `Belay.metadata`.

use belay_core::DType;
use belay_files::{Entry, Grouping, TimeDTypes};
use belay_io::Loaded;

use super::origin::{Kind, await_disk, with_origin};
use super::{columns, deliver, wanted_device};
use crate::ruby::{Gvl, List, Result, Value};
use crate::{decode, operand, out_of_memory};

const ARRAYS: Kind = Kind { verb: "load", bytes_wanted: belay_files::bytes_wanted };

pub fn load<'gvl>(gvl: Gvl<'gvl>, arguments: &[Value<'gvl>]) -> Result<Value<'gvl>> {
    let arguments = signature!("source, device:, mmap:, dtypes:").bind(gvl, "load", None, arguments)?;
    let (maps, device) = (arguments.or("mmap", false, decode::flag)?, wanted_device(&arguments)?);
    let dtypes = columns::time_dtypes(&arguments)?;
    with_origin("load", ARRAYS, arguments.first(), maps, |frame, origin| {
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
    with_origin("metadata", ARRAYS, source, true, |_, origin| {
        let metadata = await_disk(belay_io::survey(origin, false, TimeDTypes::default())?)?.contents.metadata?;
        source.gvl().hash(metadata.iter().map(|(key, text)| (&key[..], &text[..])))
    })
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
