//! What lib/belay/operations/promotion.rb needs of the extension.

use std::sync::{Mutex, PoisonError};

use belay_core::{DType, Error, ErrorKind, Number, Result};
use belay_tensor::dispatch::apply_custom;
use belay_tensor::primitive::{Chunk, CustomOp, Spec};
use belay_tensor::{Array, Operand};
use magnus::RModule;

use super::{Rows, Scope};
use crate::frame::Frame;
use crate::{decode, operand, ruby};

pub fn declare(rows: &mut Rows) {
    rows.add(Scope::Native, "common_dtype", "operands", |it| {
        let operands = decode::list(it.first(), "operands", |value, _| match value.is_name() {
            true => Ok(Operand::Array(Operand::Number(Number::Int(0)).to_argument(decode::dtype(value, "dtype")?)?)),
            false => operand::read(it.frame, value),
        })?;
        Ok(it.gvl.symbol(Operand::common_dtype(&operands).name()))
    });
}

/// It is no row, since it runs under the name of the operation that asks for it.
pub fn define_check(native: RModule) {
    let check = method!(4, |_, [truth, message, error, operation]| {
        let kinds = [
            ("argument", ErrorKind::Argument),
            ("index", ErrorKind::Index),
            ("range", ErrorKind::Range),
            ("zero_division", ErrorKind::ZeroDivision),
        ];
        let error = Error::new(decode::choice(error, "error", &kinds)?, message.to_text());
        Frame::run_on(interned(operation.to_text()), truth, |frame, truth| {
            frame.compute(|call| apply_custom(call, Check(error.clone()), std::slice::from_ref(truth)))
        })
    });
    ruby::define_singleton(native, &[("check", check)]);
}

/// Only calls come here, so a fork never finds the lock held.
fn interned(name: String) -> &'static str {
    static NAMES: Mutex<Vec<&str>> = Mutex::new(Vec::new());
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    names.iter().copied().find(|&known| known == name).unwrap_or_else(|| {
        let name = &*name.leak();
        names.push(name);
        name
    })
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
