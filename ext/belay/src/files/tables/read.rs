//! Reading a whole table.

use belay_core::ErrorKind;
use belay_io::tables::{Filled, TableFile};
use belay_tables::{Column, Options, Type};

use super::options::{bind, options_of};
use super::{TABLES, in_utf8};
use crate::files::origin::{await_disk, with_origin};
use crate::files::{deliver, wanted_device};
use crate::frame::Frame;
use crate::ruby::{Gvl, List, Raise, Result, Value};
use crate::{gc, operand, out_of_memory};

pub fn read<'gvl>(gvl: Gvl<'gvl>, arguments: &[Value<'gvl>]) -> Result<Value<'gvl>> {
    // This call collects once it has its arrays, and must not find the previous table's handles in its own frames.
    gc::clear_stack();
    read_on_cleared_stack(gvl, arguments)
}

#[inline(never)]
fn read_on_cleared_stack<'gvl>(gvl: Gvl<'gvl>, arguments: &[Value<'gvl>]) -> Result<Value<'gvl>> {
    let arguments = bind(gvl, "read_table", arguments)?;
    let (options, device) = (options_of(&arguments)?, wanted_device(&arguments)?);
    with_origin("read_table", TABLES, arguments.first(), false, |frame, origin| {
        let (columns, filled) = survey_and_fill(frame, &in_utf8(origin, &arguments)?, &options, true)?;
        // Delivering an array can start the GC, which would mark every row of an Array that had been filled by then.
        let mut texts = Vec::new();
        let arrays = columns.iter().zip(filled).map(|(column, filled)| match column.kind {
            Type::Number(_) => deliver(frame, &filled.elements.into_array(), device),
            Type::Text => {
                let rows = filled.pieces.iter().map(|piece| piece.rows).sum();
                texts.push(filled);
                out_of_memory::check_list(rows, size_of::<Value>())?;
                List::try_with_capacity(gvl, rows).map(List::value)
            }
        });
        let values = List::try_collect(gvl, arrays)?;
        for (list, filled) in values.iter().filter_map(Value::as_list).zip(texts) {
            add_strings(gvl, list, filled)?;
        }
        gvl.hash(columns.iter().map(|column| &column.name[..]).zip(values.iter()))
    })
}

fn survey_and_fill(
    frame: &Frame,
    file: &TableFile,
    options: &Options,
    may_sample: bool,
) -> Result<(Vec<Column>, Vec<Filled>)> {
    let table = await_disk(file.survey(options.clone(), may_sample)?)?;
    let (columns, is_provisional) = (table.contents.columns.clone(), table.contents.is_provisional);
    out_of_memory::check_list(columns.len(), operand::BYTES_IN_A_LIST)?;
    let arrays = frame.attempt(|_| table.find_memory())?;
    match await_disk(table.fill(arrays)?) {
        Err(Raise::Belay(error)) if is_provisional && error.kind() == ErrorKind::Format => {
            survey_and_fill(frame, file, options, false)
        }
        outcome => outcome.map(|filled| (columns, filled)),
    }
}

/// They are frozen, since rows share them.
fn add_strings<'gvl>(gvl: Gvl<'gvl>, all: List<'gvl>, Filled { mut elements, pieces }: Filled) -> Result<()> {
    let mut codes = elements.bytes_mut().as_chunks::<4>().0;
    let footprint = pieces.iter().map(|piece| piece.texts.footprint()).sum::<usize>();
    out_of_memory::check_list(footprint + codes.len() * size_of::<Value>(), 1)?;
    for piece in pieces {
        let distinct = piece.texts.iter().map(|text| gvl.text_or_binary(text).map(|string| string.freeze_if(true)));
        let distinct = List::try_collect(gvl, distinct)?;
        all.append_picked(distinct, codes.split_off(..piece.rows).expect("the pieces' rows add up"))?;
    }
    Ok(())
}
