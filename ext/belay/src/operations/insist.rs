//! A check of values that does not wait for them.

use belay_core::{Bool, DType, Error, ErrorKind, Result};
use belay_tensor::Array;
use belay_tensor::dispatch::apply_custom;
use belay_tensor::primitive::{Chunk, CustomOp, Spec};

use super::{Rows, Scope};
use crate::decode;

const KINDS: [(&str, ErrorKind); 4] = [
    ("ArgumentError", ErrorKind::Argument),
    ("IndexError", ErrorKind::Index),
    ("RangeError", ErrorKind::Range),
    ("ZeroDivisionError", ErrorKind::ZeroDivision),
];

pub fn declare(rows: &mut Rows) {
    // A copy of a 0-d bool, which fails with that error unless it is true.
    rows.add(Scope::Native, "insist", "array, error, message", |it| {
        let (truth, kind) = (it.array()?, it.required("error", |name, what| decode::choice(name, what, &KINDS))?);
        let error = Error::new(kind, it.at(2).to_text());
        it.compute(|call| apply_custom(call, Insist(error.clone()), std::slice::from_ref(&truth)))
    });
}

struct Insist(Error);

impl CustomOp for Insist {
    fn result(&self, _: &[Array]) -> Spec {
        Spec { shape: Default::default(), dtype: DType::Bool }
    }

    fn cost(&self, _: &[Array]) -> usize {
        100
    }

    fn run(&self, chunk: Chunk) -> Result<()> {
        let truth = chunk.input_slice::<Bool>(0)[0];
        chunk.into_output_slice()[0] = truth;
        if truth.0 != 0 { Ok(()) } else { Err(self.0.clone()) }
    }
}
