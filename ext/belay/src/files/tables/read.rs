//! Reading a whole table.

use belay_core::ErrorKind;
use belay_io::tables::{Filled, Origin};
use belay_tables::{Column, Options, Type};

use super::options::options_of;
use super::{await_disk, naming, origin_of};
use crate::files::{deliver, wanted_device};
use crate::frame::Frame;
use crate::ruby::{Gvl, List, Raise, Result, Value};
use crate::{operand, out_of_memory};

pub fn read<'gvl>(gvl: Gvl<'gvl>, arguments: &[Value<'gvl>]) -> Result<Value<'gvl>> {
    let signature = signature!("name, bytes, columns:, header:, separator:, decimal:, dtypes:, device:");
    let arguments = signature.bind(gvl, "read_table", None, arguments)?;
    let (options, device) = (options_of(&arguments)?, wanted_device(&arguments)?);
    let read = |frame: &Frame<'gvl>| {
        frame.refuse_if_traced("read a file")?;
        let (columns, filled) = survey_and_fill(frame, &origin_of(arguments.at(0), arguments.at(1))?, &options, true)?;
        let values = columns.iter().zip(filled).map(|(column, filled)| match column.kind {
            Type::Number(_) => deliver(frame, &filled.elements.into_array(), device),
            Type::Text => strings(gvl, filled),
        });
        let values = List::try_collect(gvl, values)?;
        gvl.hash(columns.iter().map(|column| &column.name[..]).zip(values.iter()))
    };
    naming("read", &arguments.first().to_text(), || Frame::empty(gvl, "read_table").run(read))
}

fn survey_and_fill(
    frame: &Frame,
    origin: &Origin,
    options: &Options,
    may_sample: bool,
) -> Result<(Vec<Column>, Vec<Filled>)> {
    let table = await_disk(origin.survey(options.clone(), may_sample)?)?;
    let (columns, is_provisional) = (table.contents.columns.clone(), table.contents.is_provisional);
    out_of_memory::check_list(columns.len(), operand::BYTES_IN_A_LIST)?;
    let arrays = frame.attempt(|_| table.find_memory())?;
    match await_disk(table.fill(arrays)?) {
        Err(Raise::Belay(error)) if is_provisional && error.kind() == ErrorKind::Format => {
            survey_and_fill(frame, origin, options, false)
        }
        outcome => outcome.map(|filled| (columns, filled)),
    }
}

/// They are frozen, since rows share them.
fn strings<'gvl>(gvl: Gvl<'gvl>, Filled { mut elements, pieces }: Filled) -> Result<Value<'gvl>> {
    let mut codes = elements.bytes_mut().as_chunks::<4>().0;
    let footprint = pieces.iter().map(|piece| piece.texts.footprint()).sum::<usize>();
    out_of_memory::check_list(footprint + codes.len() * size_of::<Value>(), 1)?;
    let all = List::try_with_capacity(gvl, codes.len())?;
    for piece in pieces {
        let distinct = piece.texts.iter().map(|text| gvl.text_or_binary(text).map(|string| string.freeze_if(true)));
        let distinct = List::try_collect(gvl, distinct)?;
        all.append_picked(distinct, codes.split_off(..piece.rows).expect("the pieces' rows add up"))?;
    }
    Ok(all.value())
}

/// The file's bytes as a binary String, inflated if they are gzip.
pub fn inflate<'gvl>(name: Value<'gvl>, bytes: Value) -> Result<Value<'gvl>> {
    naming("read", &name.to_text(), || {
        let text = await_disk(origin_of(name, bytes)?.inflate()?)?.contents;
        // For this copy, and for the one in UTF-8.
        out_of_memory::check_list(text.len(), 3)?;
        name.gvl().binary(&[&text])
    })
}
