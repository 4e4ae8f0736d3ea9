//! `Belay.save` and `Belay.save_async`.

use belay_core::{bail, error};
use belay_files::{Format, Grouping};
use belay_tensor::engine::RetainedBy;
use belay_tensor::{Array, Watch};

use super::path_of;
use crate::frame::Frame;
use crate::ruby::{self, List, Result, Value};
use crate::{backpressure, fiber, future, handle, operand, out_of_memory, settings, wait};

/// What is saved alone in a format that needs names goes by the name that NumPy gives it.
const DEFAULT_NAME: &str = "arr_0";
/// The most that a name's byte takes on its way into a header, where it may be escaped.
const COPIES_OF_A_NAME: usize = 16;

pub fn save<'gvl>(path: Value<'gvl>, format: Option<Format>, arrays: Value) -> Result<Value<'gvl>> {
    let (path, watch) = queue("save", path, format, arrays, false)?;
    wait::until(&watch.signal, None)?;
    Ok(watch.outcome().map(|()| path)?)
}

pub fn save_async<'gvl>(path: Value<'gvl>, arrays: Value) -> Result<Value<'gvl>> {
    let (path, watch) = queue("save_async", path, None, arrays, true)?;
    if settings::is_serial() {
        fiber::without_timeout(|| wait::until(&watch.signal, None))?;
    }
    future::wrap(watch, None, path)
}

/// A save that its caller waits for is a read, and so is not refused by a full queue.
fn queue<'gvl>(
    operation: &'static str,
    path: Value<'gvl>,
    format: Option<Format>,
    arrays: Value,
    is_refusable: bool,
) -> Result<(Value<'gvl>, Watch)> {
    let ((string, path), (grouping, arrays)) = (path_of(path)?, gather(arrays)?);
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
            belay_io::save(call, &path, format, grouping, &arrays)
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
    out_of_memory::check_list(hash.len(), operand::BYTES_IN_A_LIST)?;
    // Taken out first, since transcoding a name can let other Ruby code run.
    let pairs = List::with_capacity(arrays.gvl(), 2 * hash.len());
    hash.find(|key, value| {
        [key, value].into_iter().for_each(|it| pairs.push(it));
        false
    });
    let (mut values, mut named) = (pairs.iter(), Vec::new());
    let (mut name_bytes, most_name_bytes) = (0, out_of_memory::HighWater::new());
    while let Some((key, value)) = values.next().zip(values.next()) {
        let name = name_of(key)?;
        name_bytes += name.len();
        out_of_memory::check_total(&most_name_bytes, name_bytes, "names")?;
        let array = array_at(value, &name)?;
        named.push((name, array));
    }
    out_of_memory::check_list(name_bytes, COPIES_OF_A_NAME)?;
    Ok((Grouping::Named, named))
}

fn array_at(value: Value, place: impl std::fmt::Debug) -> Result<Array> {
    let wrong = || error!(Type, "expected a Belay::NDArray at {place:?}, not {value}");
    Ok(handle::array_in(&value).ok_or_else(wrong)?.clone())
}

/// Bytes that Ruby cannot transcode, such as those of a binary String, are taken to be UTF-8 already.
fn name_of(key: Value) -> Result<String> {
    let Some(is_plain) = key.with_name(|name| name.is_ascii() && !name.contains(&0)) else {
        bail!(Type, "an array's name must be a String or a Symbol, not {key}");
    };
    let text = if is_plain { key } else { key.to_utf8()? };
    out_of_memory::check_list(text.with_name(<[u8]>::len).unwrap_or(0), 1)?;
    let name = text.with_name(|name| String::from_utf8(name.into()).ok()).flatten();
    Ok(name.ok_or_else(|| error!(Argument, "an array's name must be valid text, unlike {key}"))?)
}
