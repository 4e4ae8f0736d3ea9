//! `Belay.save` and `Belay.save_async`.

use belay_core::{bail, error};
use belay_files::{Format, Grouping, Metadata, quoted};
use belay_tensor::engine::RetainedBy;
use belay_tensor::{Array, Watch};

use super::{path_of, text_of};
use crate::frame::Frame;
use crate::ruby::{self, Gvl, Hash, Result, Value};
use crate::{backpressure, fiber, future, handle, operand, out_of_memory, settings, wait};

/// What is saved alone in a format that needs names goes by the name that NumPy gives it.
const DEFAULT_NAME: &str = "arr_0";
/// The most that a name's byte takes on its way into a header, where it may be escaped.
const COPIES_OF_A_NAME: usize = 16;

/// The path, the arrays and the metadata.
pub fn arguments_of<'gvl>(gvl: Gvl<'gvl>, method: &str, arguments: &[Value<'gvl>]) -> Result<[Value<'gvl>; 3]> {
    // Keywords that stand in place of the arrays are their names.
    if let &[path, arrays] = arguments {
        return Ok([path, arrays, gvl.nil()]);
    }
    let arguments = signature!("path, arrays, metadata:").bind(gvl, method, None, arguments)?;
    Ok([0, 1, 2].map(|at| arguments.at(at)))
}

pub fn save<'gvl>(arguments: [Value<'gvl>; 3], format: Option<Format>) -> Result<Value<'gvl>> {
    let (path, watch) = queue("save", arguments, format, false)?;
    wait::until(&watch.signal, None)?;
    Ok(watch.outcome().map(|()| path)?)
}

pub fn save_async<'gvl>(arguments: [Value<'gvl>; 3]) -> Result<Value<'gvl>> {
    let (path, watch) = queue("save_async", arguments, None, true)?;
    if settings::is_serial() {
        fiber::without_timeout(|| wait::until(&watch.signal, None))?;
    }
    future::wrap(watch, None, path)
}

/// A save that its caller waits for is a read, and so is not refused by a full queue.
fn queue<'gvl>(
    operation: &'static str,
    [path, arrays, metadata]: [Value<'gvl>; 3],
    format: Option<Format>,
    is_refusable: bool,
) -> Result<(Value<'gvl>, Watch)> {
    let ((string, path), (grouping, arrays)) = (path_of(path)?, gather(arrays)?);
    let metadata = metadata_of(metadata)?;
    if is_refusable {
        let bytes = arrays.iter().map(|(_, array)| array.nbytes()).fold(0, usize::saturating_add);
        while let Some(release) = backpressure::when_retainable(RetainedBy::Saves, bytes, "saves")? {
            wait::until(&release, None)?;
        }
    }
    ruby::call_belay("Lifecycle", "arm_exit", ())?;
    let mut watch = Watch::default();
    Frame::empty(string.gvl(), operation).run(|frame| {
        watch = frame.attempt(|call| {
            if !is_refusable {
                call.admit();
            }
            belay_io::save(call, &path, format, grouping, &arrays, &metadata)
        })?;
        Ok(string)
    })?;
    Ok((string, watch))
}

fn gather(arrays: Value) -> Result<(Grouping, Vec<(String, Array)>)> {
    if let Some(array) = handle::array_in(&arrays) {
        return Ok((Grouping::Single, vec![(DEFAULT_NAME.into(), array.clone())]));
    }
    if let Some(list) = arrays.as_list() {
        out_of_memory::check_list(list.len(), operand::BYTES_IN_A_LIST)?;
        let listed = list.iter().enumerate().map(|(at, value)| Ok((String::new(), array_at(value, at)?)));
        return Ok((Grouping::Listed, listed.collect::<Result<_>>()?));
    }
    let Some(hash) = arrays.as_hash() else {
        bail!(Type, "expected a Belay::NDArray, or a Hash or Array of them, not {arrays}");
    };
    let array_of = |name: &str, value: Value| match value.as_hash() {
        Some(_) if name == "metadata" => bail!(Type, "to save metadata:, put the arrays before it in braces"),
        _ => Ok((array_at(value, name)?, 0)),
    };
    Ok((Grouping::Named, named(hash, "an array's name", array_of)?))
}

fn metadata_of(value: Value) -> Result<Metadata> {
    let Some(value) = value.unless_nil() else { return Ok(Metadata::new()) };
    let hash = value.as_hash().ok_or_else(|| error!(Type, "metadata must be a Hash of Strings, not {value}"))?;
    named(hash, "a key of metadata", |key, value| {
        let text = text_of(value, &format!("the metadata {}", quoted(key)))?;
        let bytes = text.len();
        Ok((text, bytes))
    })
}

/// The pairs of a Hash whose keys are names. `decode` also says how many bytes of text it has copied.
fn named<T>(hash: Hash, what: &str, decode: fn(&str, Value) -> Result<(T, usize)>) -> Result<Vec<(String, T)>> {
    out_of_memory::check_list(hash.len(), operand::BYTES_IN_A_LIST)?;
    let (pairs, mut named) = (hash.flatten(), Vec::new());
    let (mut values, mut text_bytes, most_bytes) = (pairs.iter(), 0, out_of_memory::HighWater::new());
    while let Some((key, value)) = values.next().zip(values.next()) {
        let name = text_of(key, what)?;
        let (decoded, bytes) = decode(&name, value)?;
        text_bytes += name.len() + bytes;
        out_of_memory::check_total(&most_bytes, text_bytes, "names")?;
        named.push((name, decoded));
    }
    out_of_memory::check_list(text_bytes, COPIES_OF_A_NAME)?;
    Ok(named)
}

fn array_at(value: Value, place: impl std::fmt::Debug) -> Result<Array> {
    let wrong = || error!(Type, "expected a Belay::NDArray at {place:?}, not {value}");
    Ok(handle::array_in(&value).ok_or_else(wrong)?.clone())
}
