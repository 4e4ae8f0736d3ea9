use belay_core::DType;
use belay_files::marshal::Header;
use belay_files::{Format, Grouping, Item, mappable_offset, normalize};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;

use crate::damage::Mutation;
use crate::exercise::{load, try_payload};
use crate::seeded;

pub type Sample = (DType, Vec<usize>, Vec<u8>);

pub fn samples() -> impl Strategy<Value = Sample> {
    (select(DType::ALL.to_vec()), vec(0..4_usize, 0..4)).prop_flat_map(|(dtype, shape)| {
        vec(any::<u8>(), shape.iter().product::<usize>() * dtype.size()).prop_map(move |mut bytes| {
            normalize(&mut bytes, dtype, false);
            (dtype, shape.clone(), bytes)
        })
    })
}

fn any_text() -> impl Strategy<Value = String> {
    vec(any::<char>(), 0..6).prop_map(String::from_iter)
}

fn written(format: Format, grouping: Grouping, items: &[Item]) -> Option<Vec<u8>> {
    format.check(grouping, items, &Vec::new()).ok()?;
    let mut file = Vec::new();
    format.write(grouping, items, &Vec::new(), &mut file).unwrap();
    Some(file)
}

fn packed((dtype, shape, bytes): &Sample) -> Vec<Vec<u8>> {
    let (header, mut pieces) = (Header { dtype: *dtype, shape: shape[..].into(), device: 0 }, Vec::new());
    let Ok(()) = header.pack(bytes, |parts| {
        pieces.push(parts.concat());
        Ok::<_, std::convert::Infallible>(())
    });
    pieces
}

/// Enough to span several of the pieces that are read or marshalled at once.
fn long_sample() -> Sample {
    let count = (16 << 20) / 4 + 5;
    (DType::U32, vec![count], (0..count as u32).flat_map(u32::to_le_bytes).collect())
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn files_read_back_as_written(
        (_, format) in select(Format::ALL.to_vec()),
        arrays in btree_map(any_text(), samples(), 1..5),
    ) {
        let (grouping, count) = if format == Format::Npy { (Grouping::Single, 1) } else { (Grouping::Named, 5) };
        let items = arrays.iter().map(|(name, (dtype, shape, bytes))| Item { name, dtype: *dtype, shape, elements: bytes });
        let items: Vec<_> = items.take(count).collect();
        let file = written(format, grouping, &items);
        prop_assume!(file.is_some());
        let file = &file.unwrap()[..];
        let (contents, elements) = load(file, 1).unwrap();
        prop_assert_eq!((contents.grouping, contents.entries.len()), (grouping, items.len()));
        for (((entry, bytes), item), given) in contents.entries.iter().zip(&elements).zip(&items).zip(arrays.values()) {
            prop_assert_eq!((entry.dtype, &entry.shape[..], &bytes[..]), (item.dtype, item.shape, &given.2[..]));
            prop_assert_eq!(&*entry.name, if format == Format::Npy { "" } else { item.name });
            let is_mappable = mappable_offset(&file, entry).unwrap().is_some();
            prop_assert!(is_mappable || bytes.is_empty() || format == Format::Params);
        }
    }

    #[test]
    fn metadata_reads_back_as_written(metadata in btree_map(any_text(), any_text(), 0..4)) {
        let (metadata, mut file) = (Vec::from_iter(metadata), Vec::new());
        Format::Safetensors.write(Grouping::Named, &[], &metadata, &mut file).unwrap();
        prop_assert_eq!(load(&file, 1).unwrap().0.metadata, Ok(metadata));
    }
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn a_payload_reads_back_unless_it_is_changed_at_all(sample in samples(), mutation in Mutation::any()) {
        let intact = packed(&sample).concat();
        prop_assert_eq!(try_payload(&[&intact]), Some(sample.2));
        let mut damaged = intact.clone();
        mutation.apply(&mut damaged);
        prop_assert!(damaged == intact || try_payload(&[&damaged]).is_none());
    }
}

#[test]
fn a_long_payload_needs_all_its_pieces_in_order() {
    let sample = long_sample();
    let [first, second] = &packed(&sample)[..] else { panic!("there are two pieces") };
    assert!(try_payload(&[first, second]) == Some(sample.2));
    for pieces in [&[&first[..]][..], &[second, first], &[first, second, second], &[first, &vec![0; second.len()]]] {
        assert!(try_payload(pieces).is_none());
    }
}

#[test]
fn a_long_member_is_read_and_checked_on_any_number_of_threads() {
    let (dtype, shape, bytes) = &long_sample();
    let mut file =
        written(Format::Npz, Grouping::Named, &[Item { name: "a", dtype: *dtype, shape, elements: bytes }]).unwrap();
    assert!([1, 3].iter().all(|&threads| load(&file, threads).unwrap().1[0] == *bytes));
    file[9 << 20] ^= 1;
    assert_eq!(load(&file, 3).unwrap_err().message(), "array \"a\": it is damaged: its checksum does not match");
}
