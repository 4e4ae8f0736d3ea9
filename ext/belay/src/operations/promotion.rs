//! What lib/belay/operations/promotion.rb needs of the extension.

use belay_core::{DType, Error, ErrorKind, Number, Result};
use belay_tensor::dispatch::apply_custom;
use belay_tensor::primitive::{Chunk, CustomOp, Spec};
use belay_tensor::{Array, Operand};

use super::{Rows, Scope};
use crate::{decode, operand};

pub fn declare(rows: &mut Rows) {
    rows.add(Scope::Native, "common_dtype", "operands", |it| {
        let operands = decode::list(it.first(), "operands", |value, _| match value.is_name() {
            true => Ok(Operand::Array(Operand::Number(Number::Int(0)).to_argument(decode::dtype(value, "dtype")?)?)),
            false => operand::read(it.frame, value),
        })?;
        Ok(it.gvl.symbol(Operand::common_dtype(&operands).name()))
    });
    rows.add(Scope::Native, "check", "truth, message, error", |it| {
        let kinds = [
            ("argument", ErrorKind::Argument),
            ("index", ErrorKind::Index),
            ("range", ErrorKind::Range),
            ("zero_division", ErrorKind::ZeroDivision),
        ];
        let error = Error::new(decode::choice(it.at(2), "error", &kinds)?, it.at(1).to_text());
        let inputs = [it.array()?];
        it.compute(|call| apply_custom(call, Check(error.clone()), &inputs))
    });
}

/// A 0-d bool if it is true, and otherwise a failure.
struct Check(Error);

impl CustomOp for Check {
    fn result(&self, _: &[Array]) -> Spec {
        Spec { shape: Default::default(), dtype: DType::Bool }
    }

    fn cost(&self, _: &[Array]) -> usize {
        1
    }

    fn run(&self, chunk: Chunk) -> Result<()> {
        let truth = chunk.input::<belay_core::Bool>(0)[[]];
        chunk.into_output().fill(truth);
        if truth.0 == 0 { Err(self.0.clone()) } else { Ok(()) }
    }
}
