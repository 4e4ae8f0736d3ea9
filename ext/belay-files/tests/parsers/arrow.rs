use std::sync::Arc;

use belay_core::DType;
use belay_files::TimeDTypes;
use belay_files::arrow::{Import, export};
use proptest::prelude::*;

use crate::round_trips::samples;
use crate::seeded;

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn a_stream_reads_back_and_lets_go_of_its_elements((dtype, shape, bytes) in samples(), steps in 0..3) {
        let elements = Arc::<[u8]>::from(bytes);
        let stream = export(dtype, &shape, Box::new(elements.clone()));
        prop_assert_eq!(stream.is_err(), shape.is_empty() || dtype == DType::BF16 || dtype.is_complex());
        if let (Ok(mut stream), 1..) = (stream, steps) {
            // SAFETY: it is a stream.
            let mut import = unsafe { Import::take(&mut stream, &TimeDTypes::default()) }.unwrap();
            if steps > 1 {
                while import.advance().unwrap() {}
                let ([column], mut copy) = (import.columns(), vec![0xaa; elements.len()]) else { panic!("there is one") };
                import.fill(0, &mut copy).unwrap();
                prop_assert_eq!((column.dtype(), &column.shape()[..], &copy[..]), (Some(dtype), &shape[..], &elements[..]));
            }
        }
        prop_assert_eq!(Arc::strong_count(&elements), 1);
    }
}
