use std::fs;
use std::sync::LazyLock;

use belay_files::survey;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::exercise::{try_file, try_index};
use crate::{allocations, seeded};

/// The stored files of every format, by name.
static FILES: LazyLock<Vec<(String, Vec<u8>)>> = LazyLock::new(|| {
    let folder = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../spec/fixtures/files")).unwrap();
    let paths = folder.map(|entry| entry.unwrap().path()).filter(|path| belay_files::Format::of(path).is_ok());
    let mut files: Vec<_> = paths.map(|path| (path.display().to_string(), fs::read(path).unwrap())).collect();
    files.sort();
    assert!(files.len() >= 17);
    files
});

/// Replaces some bytes of a file with others.
#[derive(Clone, Debug)]
pub struct Mutation {
    at: Index,
    removed: usize,
    added: Vec<u8>,
}

impl Mutation {
    pub fn any() -> impl Strategy<Value = Self> {
        let sizes = select(vec![0, 1, 1 << 20, 99_999_999, 1 << 31, u32::MAX as u64, 1 << 40, 1 << 63, u64::MAX]);
        let words = select(vec!["9999999999", "18446744073709551616", "-1", "[[[[", "((((", "{", "'", "\"", "\\", ","]);
        let bytes = prop_oneof![
            vec(any::<u8>(), 1..3),
            (sizes, select(vec![4, 8])).prop_map(|(size, width)| size.to_le_bytes()[..width].to_vec()),
            words.prop_map(|word| word.as_bytes().to_vec()),
        ];
        (0..6, any::<Index>(), bytes).prop_map(|(kind, at, bytes)| match kind {
            0 => Self { at, removed: 0, added: bytes },
            1 => Self { at, removed: bytes.len(), added: Vec::new() },
            _ => Self { at, removed: bytes.len(), added: bytes },
        })
    }

    pub fn apply(&self, file: &mut Vec<u8>) {
        let at = self.at.index(file.len() + 1);
        file.splice(at..file.len().min(at + self.removed), self.added.iter().copied());
    }
}

#[test]
fn every_truncation_is_refused_from_the_headers_alone() {
    for (name, file) in FILES.iter() {
        assert!(try_file(file).is_some(), "{name}");
        for length in 0..file.len() {
            assert!(survey(&&file[..length]).is_err() && try_file(&file[..length]).is_none(), "{name} at {length}");
        }
    }
}

#[test]
fn no_flipped_bit_changes_the_elements_of_an_npz_file() {
    for (name, file) in FILES.iter().filter(|(name, _)| name.ends_with(".npz")) {
        let intact = try_file(file);
        for bit in 0..file.len() * 8 {
            let mut damaged = file.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            assert!([&None, &intact].contains(&&try_file(&damaged)), "{name} at bit {bit}");
        }
    }
}

proptest! {
    #![proptest_config(seeded(30_000))]

    #[test]
    fn damage_causes_no_panic_and_no_large_allocation(which in any::<Index>(), mutations in vec(Mutation::any(), 1..4)) {
        let mut file = which.get(&FILES).1.clone();
        mutations.iter().for_each(|mutation| mutation.apply(&mut file));
        prop_assert!(allocations::largest_in(|| survey(&&file[..])) <= 1 << 20);
        try_file(&file);
    }
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn damage_to_an_index_causes_no_panic(mutations in vec(Mutation::any(), 0..4)) {
        let mut file = include_bytes!("../../../../spec/fixtures/files/python_shards.index").to_vec();
        mutations.iter().for_each(|mutation| mutation.apply(&mut file));
        prop_assert!(try_index(&file).is_some() || !mutations.is_empty());
    }
}
