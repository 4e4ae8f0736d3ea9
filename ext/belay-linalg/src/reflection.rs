//! Householder's reflections, one at a time. `faer`'s blocked ones take too long to compile for complex numbers.
//!
//! A reflection is H = I - τ v vᴴ. A matrix of them has each v in a column, from the diagonal down.

use faer::MatMut;
use faer::prelude::ReborrowMut;

use crate::matrix::{column, columns};
use crate::scalar::{Scalar, power_of_two, quotient};
use crate::vector::{dot, subtract_multiple};

/// So many columns stay in cache while a whole sequence of reflections goes by.
const GROUP: usize = 16;

/// Replaces x with v. Returns τ, and the real β for which Hᴴ x is β followed by zeros.
pub fn make<T: Scalar>(x: &mut [T]) -> (T, f64) {
    let head = std::mem::replace(&mut x[0], T::from(1.0));
    let tail = &mut x[1..];
    if head == head.conjugate() && tail.iter().all(|&element| element == T::ZERO) {
        return (T::ZERO, head.into().re);
    }
    let scale = power_of_two(tail.iter().map(|element| element.size()).fold(head.size(), f64::max));
    let shrink = scale.recip();
    tail.iter_mut().for_each(|element| *element = *element * shrink);
    let head = (head * shrink).into();
    let beta = -(head.norm_sqr() + dot(tail, tail).into().re).sqrt().copysign(head.re);
    let factor = T::narrowed(quotient(1.0.into(), head - beta));
    tail.iter_mut().for_each(|element| *element = *element * factor);
    (T::narrowed((beta - head) / beta), beta * scale)
}

/// A = H A.
pub fn on_the_left<T: Scalar>(a: MatMut<T>, v: &[T], tau: T) {
    if tau != T::ZERO {
        columns(a).for_each(|column| subtract_multiple(column, tau * dot(v, column), v));
    }
}

/// A = A H. The spare is at least as long as a column.
pub fn on_the_right<T: Scalar>(mut a: MatMut<T>, v: &[T], tau: T, spare: &mut [T]) {
    if tau != T::ZERO {
        let image = &mut spare[..a.nrows()];
        image.fill(T::ZERO);
        columns(a.rb_mut()).zip(v).for_each(|(column, &v)| subtract_multiple(image, -v, column));
        columns(a).zip(v).for_each(|(column, v)| subtract_multiple(column, tau * v.conjugate(), image));
    }
}

/// X = H₀ H₁ … X.
pub fn apply_all<T: Scalar>(mut reflections: MatMut<T>, taus: &[T], mut x: MatMut<T>) {
    let width = x.ncols();
    for start in (0..width).step_by(GROUP) {
        for (at, &tau) in taus.iter().enumerate().rev() {
            let group = x.rb_mut().get_mut(at.., start..width.min(start + GROUP));
            on_the_left(group, &column(reflections.rb_mut(), at)[at..], tau);
        }
    }
}

/// Turns a column, from the diagonal down, into a reflection, and applies that to the later columns. Returns τ and β.
pub fn clear_column<T: Scalar>(a: MatMut<T>, at: usize) -> (T, f64) {
    let (first, others) = a.get_mut(at.., at..).split_at_col_mut(1);
    let v = column(first, 0);
    let (tau, beta) = make(v);
    on_the_left(others, v, tau.conjugate());
    (tau, beta)
}

/// Leaves the upper triangle of the Hessenberg matrix Qᴴ A Q in place, and its real subdiagonal in `beside`. The
/// reflections that make up Q are in the matrix below the first row.
pub fn hessenberg<T: Scalar>(mut a: MatMut<T>, taus: &mut [T], beside: &mut [f64], spare: &mut [T]) {
    for at in 0..a.nrows() - 1 {
        (taus[at], beside[at]) = clear_column(a.rb_mut().get_mut(1.., ..), at);
        let (done, others) = a.rb_mut().split_at_col_mut(at + 1);
        on_the_right(others, &column(done, at)[at + 1..], taus[at], spare);
    }
}
