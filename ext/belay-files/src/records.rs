//! Taking NumPy's records apart into columns, in one pass and with no memory but the columns'.

use std::io::{self, BufReader, Read};

use belay_core::Result;

use crate::contents::Data;
use crate::source::{Cursor, Source, from_io};

/// A run of bytes in a record. None is empty, so the time to read them is bounded by their size.
#[derive(Debug)]
pub enum Part {
    Padding(u64),
    /// The next bytes of the column at this position.
    Field {
        column: usize,
        bytes: usize,
    },
    Repeated(usize, Vec<Part>),
}

#[derive(Debug)]
pub struct Records {
    pub data: Data,
    pub nbytes: usize,
    pub parts: Vec<Part>,
}

impl Records {
    pub fn split(&self, source: &dyn Source, mut columns: Vec<&mut [u8]>) -> Result<()> {
        let mut read = |stream: &mut dyn Read| {
            split(&self.parts, &mut BufReader::with_capacity(self.nbytes.min(256 << 10), stream), &mut columns)
        };
        match &self.data {
            Data::Zipped(member) => member.unpack(source, self.nbytes, &mut read),
            Data::At(start) => {
                read(&mut Cursor::new(source, *start, self.nbytes as u64)?.into_reader()).map_err(from_io)
            }
            Data::Sparse(_) | Data::Field(_) => unreachable!("records lie in an npy stream"),
        }
    }
}

fn split(parts: &[Part], stream: &mut BufReader<&mut dyn Read>, columns: &mut [&mut [u8]]) -> io::Result<()> {
    for part in parts {
        match part {
            Part::Padding(bytes @ ..=64) => stream.read_exact(&mut [0; 64][..*bytes as usize])?,
            Part::Padding(bytes) if io::copy(&mut stream.take(*bytes), &mut io::sink())? < *bytes => {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            Part::Padding(_) => {}
            Part::Field { column, bytes } => stream
                .read_exact(columns[*column].split_off_mut(..*bytes).expect("a column has room for its fields"))?,
            Part::Repeated(count, inner) => (0..*count).try_for_each(|_| split(inner, stream, columns))?,
        }
    }
    Ok(())
}
