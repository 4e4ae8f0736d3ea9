//! Everything that is done to an untrusted table. The fuzz targets use this too.

use std::sync::Arc;

use belay_core::{DType, ErrorKind, Result};
use belay_tables::{Chunks, Input, MISSING, Options, Piece, Resources, Selector, Type, survey};

/// A small file can soundly hold far more, and is then left unread.
const RESOURCES: Resources = Resources { threads: 1, most_bytes: 4 << 20 };

#[derive(Clone, Debug, PartialEq)]
pub enum Cells {
    Numbers(DType, Vec<u8>),
    Text(Vec<Option<Vec<u8>>>),
}

/// It also checks that streaming a column of numbers gives the same.
pub fn read(file: &[u8]) -> Result<Vec<(String, Cells)>> {
    let input: Input = Arc::new(file.to_vec());
    let table = survey(&input, &Options::default(), false, RESOURCES)?;
    let mut elements: Vec<_> = table.columns.iter().map(|column| vec![0xaa; table.rows * column.row_bytes()]).collect();
    let strings = table.fill(elements.iter_mut().map(Vec::as_mut_slice).collect(), RESOURCES)?;

    if let Some(at) = table.columns.iter().rposition(|column| column.kind != Type::Text && table.rows > 0) {
        let columns = table.columns.iter().filter(|column| column.kind != Type::Text).rev();
        let options = Options {
            columns: Some(columns.take(1).map(|it| Selector::Name(it.name.clone())).collect()),
            ..Options::default()
        };
        // Alone, a column can be ambiguous where the others would have settled its decimal mark.
        if let Ok(mut chunks) = Chunks::open(&input, &options, 1) {
            let mut streamed = vec![0x55; elements[at].len()];
            streamed.chunks_mut(3 * table.columns[at].row_bytes()).try_for_each(|chunk| chunks.fill(chunk)).unwrap();
            assert!(streamed == elements[at], "streaming and reading disagree");
        }
    }
    let columns = table.columns.into_iter().zip(elements).zip(strings);
    let cells = |kind, elements: Vec<u8>, pieces: Vec<Piece>| match kind {
        Type::Number(dtype) => Cells::Numbers(dtype, elements),
        Type::Text => {
            let texts = pieces.iter().flat_map(|piece| std::iter::repeat_n(&piece.texts, piece.rows));
            let codes = elements.as_chunks().0.iter().map(|code| u32::from_le_bytes(*code));
            Cells::Text(
                texts.zip(codes).map(|(texts, code)| (code != MISSING).then(|| texts.get(code).into())).collect(),
            )
        }
    };
    Ok(columns.map(|((column, elements), pieces)| (column.name, cells(column.kind, elements, pieces))).collect())
}

/// `None` if it is refused, which only its damage or its size may cause.
pub fn try_table(file: &[u8]) -> Option<Vec<(String, Cells)>> {
    let is_fair = |kind| matches!(kind, ErrorKind::Format | ErrorKind::OutOfMemory);
    read(file).inspect_err(|error| assert!(is_fair(error.kind()), "{error}")).ok()
}
