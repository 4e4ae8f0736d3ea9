use belay_core::DType::{self, *};
use belay_core::ErrorKind;
use belay_files::foreign::{Axis, ItemFormat, format_of, gather};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::seeded;

#[test]
fn formats_follow_pack() {
    let cases = [
        ("C3", U8, false, 3),
        ("|f f", F32, false, 2),
        ("l!", I64, false, 1),
        ("L>", U32, true, 1),
        ("n2", U16, true, 2),
        ("G", F64, true, 1),
        ("s<", I16, false, 1),
    ];
    for (text, dtype, is_big_endian, count) in cases {
        assert_eq!(ItemFormat::parse(text.as_bytes()), Ok(ItemFormat { dtype, is_big_endian, count }), "{text}");
    }
    for text in ["", "fd", "eg", "x", "a4", "C99999999999999999999"] {
        assert_eq!(ItemFormat::parse(text.as_bytes()).unwrap_err().kind(), ErrorKind::DType, "{text}");
    }
    for dtype in DType::REAL.into_iter().filter(|dtype| ![Bool, F16, BF16].contains(dtype)) {
        assert_eq!(ItemFormat::parse(format_of(dtype).unwrap().to_bytes()).unwrap().dtype, dtype);
    }
}

#[test]
fn gathering_follows_strides_and_pointers() {
    let (bytes, axis) = ([0, 1, 2, 3, 4, 5_u8], |length, stride| Axis { length, stride, sub_offset: -1 });
    let rows = [bytes[3..].as_ptr(), bytes.as_ptr()];
    let cases = [
        (bytes.as_ptr(), vec![axis(3, 1), axis(2, 3)], &[0, 3, 1, 4, 2, 5][..]),
        (bytes.as_ptr().wrapping_add(4), vec![axis(3, -2)], &[4, 5, 2, 3, 0, 1]),
        (rows.as_ptr().cast(), vec![Axis { sub_offset: 1, ..axis(2, 8) }, axis(2, 1)], &[4, 5, 1, 2]),
    ];
    for (start, axes, expected) in cases {
        let mut out = vec![0; expected.len()];
        // SAFETY: each case reaches only `bytes`.
        unsafe { gather(start, &axes, &mut out) };
        assert_eq!(out, expected);
    }
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn a_format_is_read_or_refused(text in vec(select(b"CfLq|!<>x 0199".to_vec()), 0..24)) {
        match ItemFormat::parse(&text) {
            Ok(format) => prop_assert!([U8, F32, U32, U64, I64].contains(&format.dtype) && !text.contains(&b'x')),
            Err(error) => prop_assert_eq!(error.kind(), ErrorKind::DType),
        }
    }
}
