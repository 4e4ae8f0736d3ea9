//! Writing a table.

use belay_core::{bail, error};
use belay_io::tables::Written;
use belay_tables::{Format, MISSING, Texts};
use belay_tensor::{Array, Export};

use super::options::marks_of;
use crate::files::origin::{await_disk, naming};
use crate::files::{path_of, text_of, with_text};
use crate::frame::Frame;
use crate::ruby::{self, Gvl, List, Result, VALUES_BETWEEN_INTERRUPTS, Value};
use crate::{decode, handle, out_of_memory, wait};

/// Each column is an array, or an Array of Strings, Symbols and nils. Its rate is the ticks in a second if it holds
/// times, and otherwise 0.
pub fn write<'gvl>(gvl: Gvl<'gvl>, arguments: &[Value<'gvl>]) -> Result<Value<'gvl>> {
    let [names, columns, rates, ref arguments @ ..] = *arguments else { bail!(Argument, "columns must be given") };
    let arguments = signature!("path, separator:, decimal:").bind(gvl, "write_table", None, arguments)?;
    let ((string, path), options) = (path_of(arguments.first())?, marks_of(&arguments)?);
    let write = |frame: &Frame| {
        frame.refuse_if_traced("write a file")?;
        let format = Format::of(&path, &options)?;
        let names = decode::list(names, "a column's name", text_of)?;
        let rates = decode::list(rates, "a rate", decode::count)?;
        let columns = || columns.as_list().into_iter().flat_map(List::iter);
        // All before the first wait, so that the values are those of one moment.
        let exports = columns().map(export_of).collect::<Result<Vec<_>>>()?;
        let mut written = Vec::new();
        for (((name, column), export), rate) in names.into_iter().zip(columns()).zip(exports).zip(rates) {
            let column = match (export, column.as_list()) {
                (Some(export), _) => {
                    wait::until(&export.watch.signal, None)?;
                    if rate == 0 { Written::Numbers(export) } else { Written::Times(export, rate as i64) }
                }
                (_, Some(list)) => texts_of(list, &name)?,
                _ => bail!(Type, "column {name:?} must be a Belay::NDArray or an Array, not {column}"),
            };
            written.push((name, column));
        }
        await_disk(belay_io::tables::write(&path, format, written)?).map(|()| string)
    };
    naming(format_args!("cannot write {}", path.display()), Frame::empty(string.gvl(), "write_table").run(write))
}

fn export_of(column: Value) -> Result<Option<Export>> {
    let export = |array: &Array| Frame::new("write_table", column).attempt(|call| array.export(call, false));
    handle::array_in(&column).map(export).transpose()
}

fn texts_of(list: List, name: &str) -> Result<Written> {
    out_of_memory::check_list(list.len(), size_of::<u32>())?;
    let (mut codes, mut texts) = (Vec::with_capacity(list.len()), Texts::default());
    let what = format!("each value of column {name:?}, which is not numbers or Times,");
    for value in list.iter() {
        codes.push(if value.is_nil() { MISSING } else { with_text(value, &what, |it| texts.push(it.as_bytes()))?? });
        if out_of_memory::is_beyond_limit(texts.footprint()) {
            return Err(error!(OutOfMemory, "the text of column {name:?} needs more than memory_limit").into());
        }
        if codes.len().is_multiple_of(VALUES_BETWEEN_INTERRUPTS) {
            ruby::check_interrupts()?;
        }
    }
    Ok(Written::Text(codes, texts))
}
