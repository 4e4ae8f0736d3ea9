//! Seeded properties of both formats: what is written reads back, and what is damaged is refused cheaply.

#[path = "../../../belay-files/tests/parsers/allocations.rs"]
mod allocations;
mod exercise;

use belay_core::DType;
use belay_tables::{Field, Format, MISSING, Texts, Values};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use self::exercise::{Cells, read, try_table};

const FORMATS: [Format; 4] = [
    Format::Csv { separator: b',', has_decimal_comma: false, is_gzip: false },
    Format::Csv { separator: b'\t', has_decimal_comma: false, is_gzip: false },
    Format::Csv { separator: b',', has_decimal_comma: false, is_gzip: true },
    Format::Parquet,
];

/// Written by pyarrow. Between them they have each codec, encoding and kind of page.
const PYARROWS: [&[u8]; 4] = [
    include_bytes!("../../../../spec/fixtures/files/pyarrow_dictionaries.parquet"),
    include_bytes!("../../../../spec/fixtures/files/pyarrow_deltas.parquet"),
    include_bytes!("../../../../spec/fixtures/files/pyarrow_gzip.parquet"),
    include_bytes!("../../../../spec/fixtures/files/pyarrow_zstd.parquet"),
];

/// What the trial allocations for headroom come to, and a little more.
const MOST_ALLOCATED: usize = 12 << 20;

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(0x7ab), failure_persistence: None, ..Config::default() }
}

/// Made of what means something to a parser or a spreadsheet.
fn text() -> impl Strategy<Value = String> {
    const PARTS: &str = "a/é/0/1/234/,/./;/\t/|/\"/'/ /\n/\r/=/-/#/NA/true/2024-01-01/sep=/e9/\u{feff}/\u{a0}";
    vec(select(PARTS.split('/').collect::<Vec<_>>()), 0..5).prop_map(|parts| parts.concat())
}

fn table() -> impl Strategy<Value = Vec<(String, Cells)>> {
    let column = |rows: usize| {
        let numbers = |dtype| move |words: Vec<[u8; 8]>| Cells::Numbers(dtype, words.concat());
        let float = any::<u64>().prop_map(f64::from_bits).prop_map(|it| if it.is_nan() { f64::NAN } else { it });
        let with_a_string = (text(), vec(proptest::option::of(text()), rows - 1));
        prop_oneof![
            vec(any::<i64>().prop_map(i64::to_le_bytes), rows).prop_map(numbers(DType::I64)),
            vec(float.prop_map(f64::to_le_bytes), rows).prop_map(numbers(DType::F64)),
            with_a_string.prop_map(|(last, rest)| {
                Cells::Text(rest.into_iter().chain([Some(last)]).map(|it| it.map(String::into_bytes)).collect())
            }),
        ]
    };
    let columns = move |rows| proptest::collection::btree_map(text(), column(rows), 1..4);
    (1..5_usize).prop_flat_map(columns).prop_map(|columns| columns.into_iter().collect())
}

fn write(format: Format, table: &[(String, Cells)]) -> Vec<u8> {
    let (mut texts, mut file) = (Texts::default(), Vec::new());
    let mut codes_of = |cells: &Cells| match cells {
        Cells::Text(all) => all.iter().map(|it| it.as_ref().map_or(MISSING, |it| texts.push(it).unwrap())).collect(),
        Cells::Numbers(_, elements) => vec![MISSING; elements.len() / 8],
    };
    let codes: Vec<Vec<_>> = table.iter().map(|(_, cells)| codes_of(cells)).collect();
    let shape = [codes[0].len()];
    let fields = table.iter().zip(&codes).map(|((name, cells), codes)| match cells {
        Cells::Text(_) => Field { name, values: Values::Text { codes, texts: &texts } },
        Cells::Numbers(dtype, elements) => {
            Field { name, values: Values::Numbers { dtype: *dtype, shape: &shape, elements } }
        }
    });
    let fields: Vec<_> = fields.collect();
    format.check(&fields).unwrap();
    format.write(&fields, &mut file).unwrap();
    file
}

/// Each edit replaces a byte, or puts the longest 32-bit number of Thrift's there.
fn damaged(file: &[u8], edits: &[(Index, Option<u8>)]) -> Vec<u8> {
    let mut file = file.to_vec();
    for (at, byte) in edits {
        let at = at.index(file.len());
        let new = byte.map_or(vec![0xfe, 0xff, 0xff, 0xff, 0x0f], |byte| vec![byte]);
        file[at..].iter_mut().zip(new).for_each(|(old, new)| *old = new);
    }
    file
}

fn check_is_cheap(file: &[u8]) {
    let largest = allocations::largest_in(|| try_table(file));
    assert!(largest <= MOST_ALLOCATED, "it asked for {largest} bytes");
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn what_is_written_reads_back(table in table(), format in select(&FORMATS[..])) {
        prop_assert_eq!(read(&write(format, &table)), Ok(table));
    }

    #[test]
    fn decimals_are_correctly_rounded(parts in vec((any::<i64>(), 0..64_u32, any::<u64>(), 0..21_usize), 1..30)) {
        let spell = |&(whole, shift, fraction, length): &(i64, u32, u64, usize)| {
            format!("{}.{}", whole >> shift, &format!("{fraction:020}")[20 - length..])
        };
        let numbers: Vec<_> = parts.iter().map(spell).collect();
        let wanted = numbers.iter().flat_map(|text| text.parse::<f64>().unwrap().to_le_bytes()).collect();
        let found = read(format!("a\n{}", numbers.join("\n")).as_bytes());
        prop_assert_eq!(found, Ok(vec![("a".into(), Cells::Numbers(DType::F64, wanted))]));
    }

    #[test]
    fn any_text_is_read_or_refused(lines in vec(text(), 0..20)) {
        check_is_cheap(lines.concat().as_bytes());
    }

    #[test]
    fn damaged_parquet_is_read_or_refused(file in select(&PYARROWS[..]), edits in vec(any::<(Index, Option<u8>)>(), 1..3)) {
        check_is_cheap(&damaged(file, &edits));
    }
}

#[test]
fn parquet_that_is_cut_short_is_refused() {
    for file in PYARROWS {
        assert_eq!(read(file), read(PYARROWS[0]));
        assert!(try_table(file).is_some_and(|columns| columns.len() == 6));
        assert!((4..file.len()).all(|length| try_table(&file[..length]).is_none()));
    }
}
