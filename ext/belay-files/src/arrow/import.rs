//! Consuming a producer's stream. Its batches are kept until the end, when the size of each column is known.

use std::ffi::{CStr, c_int};

use belay_core::{Error, ErrorKind, Result, bail, error};

use super::abi::{ArrowArray, ArrowArrayStream, ArrowSchema};
use super::batch::{Batch, damaged};
use super::column::Column;
use super::schema::columns_of;
use crate::source::about;
use crate::time::TimeDTypes;

/// Dropping it releases the batches, and then the stream.
pub struct Import {
    columns: Vec<Column>,
    batches: Vec<ArrowArray>,
    stream: ArrowArrayStream,
}

impl Import {
    /// Moves the stream from its address, which is left as a released stream.
    ///
    /// # Safety
    /// A stream is there, and its producer keeps to the interface.
    pub unsafe fn take(address: *mut ArrowArrayStream, dtypes: &TimeDTypes) -> Result<Self> {
        // SAFETY: the caller guarantees it, and the interface lets a consumer move a stream.
        let stream = unsafe { address.replace(ArrowArrayStream::released()) };
        if stream.release.is_none() {
            bail!(Argument, "its stream has already been read or released");
        }
        let mut import = Self { columns: Vec::new(), batches: Vec::new(), stream };
        let schema = import.ask(import.stream.get_schema, ArrowSchema::released())?;
        ensure!(schema.release.is_some(), "its stream has no schema");
        // SAFETY: the producer has just made the schema.
        import.columns = unsafe { columns_of(&schema) }?;
        let times = import.columns.iter().filter(|column| column.is_time());
        dtypes.check(times.flat_map(|column| &column.names).map(|name| &**name))?;
        import.columns.iter_mut().for_each(|column| column.choose(dtypes));
        Ok(import)
    }

    fn ask<T>(
        &mut self,
        get: Option<unsafe extern "C" fn(*mut ArrowArrayStream, *mut T) -> c_int>,
        mut out: T,
    ) -> Result<T> {
        let get = get.ok_or_else(|| damaged("its stream lacks a callback"))?;
        // SAFETY: the stream is live, and only this has it.
        let code = unsafe { get(&mut self.stream, &mut out) };
        if code == 0 {
            return Ok(out);
        }
        // A call that fails need not leave anything sound there.
        std::mem::forget(out);
        // SAFETY: as above. The message is NULL or a C string, which is copied before the stream is used again.
        let message = unsafe {
            let start = self.stream.get_last_error.map(|get| get(&mut self.stream)).filter(|start| !start.is_null());
            start.map(|start| CStr::from_ptr(start).to_string_lossy().into_owned())
        };
        Err(about("its producer failed", Error::new(ErrorKind::System(code), message.unwrap_or_default())))
    }

    /// Takes in one more batch, or returns false at the end of the stream.
    pub fn advance(&mut self) -> Result<bool> {
        let array = self.ask(self.stream.get_next, ArrowArray::released())?;
        if array.release.is_none() {
            return Ok(false);
        }
        // SAFETY: the producer has just made the array, and the columns are those of its schema.
        let batch = unsafe { Batch::new(&array) }?;
        self.columns.iter_mut().try_for_each(|column| column.measure(batch).map_err(|error| column.blame(error)))?;
        if batch.len() > 0 {
            self.batches
                .try_reserve(1)
                .map_err(|_| error!(Exhausted, "the system refused memory for another batch"))?;
            self.batches.push(array);
        }
        Ok(true)
    }

    /// Those of the same struct are next to each other.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    pub fn batch_count(&self) -> usize {
        self.batches.len()
    }

    fn each_batch<'a>(&'a self, column: &Column, mut read: impl FnMut(Batch<'a>) -> Result<()>) -> Result<()> {
        // SAFETY: the batches are live, and each column is one of their schema.
        let outcome = self.batches.iter().try_for_each(|array| read(unsafe { Batch::new(array) }?));
        outcome.map_err(|error| column.blame(error))
    }

    /// Writes all of `out`, which has the size of the column at this position.
    pub fn fill(&self, at: usize, mut out: &mut [u8]) -> Result<()> {
        self.each_batch(&self.columns[at], |batch| self.columns[at].add_numbers(batch, &mut out))?;
        if out.is_empty() { Ok(()) } else { Err(damaged("it changed while it was read")) }
    }

    /// The bytes of each string of the column at this position, in row-major order.
    pub fn strings(&self, at: usize) -> Result<Vec<Option<&[u8]>>> {
        let column = &self.columns[at];
        let mut strings = Vec::with_capacity(column.shape().iter().product());
        self.each_batch(column, |batch| column.add_strings(batch, &mut strings)).map(|()| strings)
    }
}
