//! The rows that take complex numbers apart.

use belay_tensor::ops::complex::{self, Function};

use super::{Rows, Scope};

const PLAIN: &str = "array, out:";

const FUNCTIONS: &[(&str, &str, Function)] = &[
    //| # Complex numbers
    //| The real parts, in a new array. A real array is copied.
    //|   Belay.array([1 + 2i, 3 - 1i]).real.to_a # => [1.0, 3.0]
    ("real", PLAIN, |z| z.parts()[0]),
    //| The imaginary parts, in a new array. Those of a real array are zeros of its dtype.
    //|   Belay.array([1 + 2i, 3 - 1i]).imag.to_a # => [2.0, -1.0]
    ("imag", PLAIN, |z| z.parts()[1]),
    //| The complex conjugates: each imaginary part has its sign changed. A real array is copied.
    //|   Belay.array([1 + 2i, 3 - 1i]).conj.imag.to_a # => [-2.0, 1.0]
    ("conj", PLAIN, |z| z.conj()),
    //| The angle of each element from the positive real axis, in radians from -pi to pi.
    //|   (Belay.array([1, 1i, -1]).angle / Math::PI).to_a # => [0.0, 0.5, 1.0]
    ("angle", PLAIN, complex::angle),
];

pub fn declare(rows: &mut Rows) {
    for &(name, signature, function) in FUNCTIONS {
        rows.operation(name, signature, move |it| {
            let values = it.operand_at(0)?;
            it.compute_into(|call, out| complex::evaluate(call, function, &values, out))
        });
    }
    rows.add(Scope::Native, "to_pairs", "array", |it| {
        let array = it.array()?;
        it.compute(|call| complex::to_pairs(call, &array))
    });
    rows.add(Scope::Native, "from_pairs", "array", |it| {
        let array = it.array()?;
        it.compute(|call| complex::from_pairs(call, &array))
    });
}
