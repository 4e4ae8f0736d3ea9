//! Calling the `parquet` crate, which can panic on damaged input.

use std::cell::Cell;
use std::io::{self, BufReader, Read, Take};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use belay_core::{Error, Result, error};
use belay_files::from_io;
use bytes::Bytes;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use crate::input::{Input, Stored};
use crate::memory;

const MAX_PAGE_HEADER_BYTES: u64 = 16 << 20;

thread_local!(static IS_IN_LIBRARY: Cell<bool> = const { Cell::new(false) });

/// Its errors and its panics are the file's fault, unless they come from [`File`].
pub fn call<T>(body: impl FnOnce() -> parquet::errors::Result<T>) -> Result<T> {
    static QUIETENED: Once = Once::new();
    QUIETENED.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_IN_LIBRARY.get() {
                report(panic)
            }
        }));
    });
    IS_IN_LIBRARY.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(body));
    IS_IN_LIBRARY.set(false);
    outcome.map_err(|_| error!(Format, "it is damaged"))?.map_err(from_library)
}

fn from_library(error: ParquetError) -> Error {
    let ParquetError::External(cause) = error else {
        return error!(Format, "it is damaged ({})", error.to_string().chars().take(200).collect::<String>());
    };
    match cause.downcast::<Error>().map_err(|cause| cause.downcast::<io::Error>()) {
        Ok(ours) => *ours,
        Err(Ok(cause)) => from_io(*cause),
        Err(Err(cause)) => error!(Format, "it is damaged ({cause})"),
    }
}

pub struct File(pub Input);

impl File {
    pub fn read(&self, start: u64, length: usize) -> Result<Vec<u8>> {
        ensure!(start.saturating_add(length as u64) <= self.0.size(), "it is truncated or damaged");
        let mut bytes = Vec::new();
        self.0.read_at(memory::extend(&mut bytes, length)?, start).map_err(from_io).map(|()| bytes)
    }
}

impl Length for File {
    fn len(&self) -> u64 {
        self.0.size()
    }
}

impl ChunkReader for File {
    type T = Take<BufReader<Stored>>;

    fn get_read(&self, at: u64) -> parquet::errors::Result<Self::T> {
        Ok(BufReader::with_capacity(512, Stored { input: self.0.clone(), at }).take(MAX_PAGE_HEADER_BYTES))
    }

    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<Bytes> {
        self.read(start, length).map(Bytes::from).map_err(|error| ParquetError::External(error.into()))
    }
}
