use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::exercise::load;
use crate::seeded;

#[derive(Clone, Debug)]
enum Element {
    /// Its size, and whether it is big-endian.
    Number(usize, bool),
    /// Each field's element and count, and the padding after it.
    Record(Vec<(Element, usize, usize)>),
}

fn elements() -> impl Strategy<Value = Element> {
    let number = (select(vec![1, 2, 4, 8]), any::<bool>()).prop_map(|(size, is_big)| Element::Number(size, is_big));
    let padding = select(vec![0, 0, 3, 70]);
    number.prop_recursive(3, 12, 3, move |inner| {
        vec((inner, 0..3_usize, padding.clone()), 1..4).prop_map(Element::Record)
    })
}

impl Element {
    fn descr(&self) -> String {
        let field = |(at, (inner, count, padding)): (usize, &(Self, usize, usize))| {
            format!("('f{at}', {}, ({count},)), ('', '|V{padding}'), ", inner.descr())
        };
        match self {
            Self::Number(size, is_big) => format!("'{}u{size}'", if *is_big { '>' } else { '<' }),
            Self::Record(fields) => format!("[{}]", fields.iter().enumerate().map(field).collect::<String>()),
        }
    }

    fn columns(&self) -> usize {
        if let Self::Record(fields) = self { fields.iter().map(|field| field.0.columns()).sum() } else { 1 }
    }

    /// Adds one element to the file, and its numbers to their columns.
    fn write(&self, file: &mut Vec<u8>, mut columns: &mut [Vec<u8>]) {
        match self {
            Self::Number(size, is_big) => {
                let mut number: Vec<_> = (0..*size).map(|at| ((file.len() + at) % 251) as u8).collect();
                columns[0].extend(&number);
                if *is_big {
                    number.reverse();
                }
                file.extend(number);
            }
            Self::Record(fields) => fields.iter().for_each(|(inner, count, padding)| {
                let own = columns.split_off_mut(..inner.columns()).unwrap();
                (0..*count).for_each(|_| inner.write(file, own));
                file.resize(file.len() + padding, 0xff);
            }),
        }
    }
}

fn npy(descr: &str, rows: usize) -> Vec<u8> {
    let header = format!("{{'descr': {descr}, 'fortran_order': False, 'shape': ({rows},)}}");
    [b"\x93NUMPY\x01\0", &(header.len() as u16).to_le_bytes()[..], header.as_bytes()].concat()
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn records_come_apart_into_their_columns(element in elements(), rows in 0..4_usize) {
        let (mut file, mut columns) = (npy(&element.descr(), rows), vec![Vec::new(); element.columns()]);
        (0..rows).for_each(|_| element.write(&mut file, &mut columns));
        prop_assert_eq!(load(&file, 1).unwrap().1, columns);
    }
}
