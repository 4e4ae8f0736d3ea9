//! The eigenvalues and eigenvectors of a symmetric tridiagonal matrix, by Cuppen's divide and conquer.
//!
//! `faer` has one too, but its scalar search for the roots takes a quarter of the time of a whole `eigh`.

use belay_core::{Result, error};
use faer::dyn_stack::{MemStack, StackReq};
use faer::linalg::evd::{SelfAdjointEvdParams, tridiagonal_self_adjoint_evd};
use faer::linalg::matmul::matmul;
use faer::linalg::temp_mat_scratch;
use faer::prelude::{Reborrow, ReborrowMut};
use faer::{Accum, ColMut, ColRef, MatMut, Par, Spec};

use crate::matrix::{Real, columns};
use crate::scalar::power_of_two;
use crate::secular::{Equation, LANES, Root};

/// Up to this order, the QR iteration is faster.
const MOST_UNDIVIDED: usize = 24;

/// The rows in which an eigenvector of the halves is not zero. Products skip the others.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    Top,
    Both,
    Bottom,
    /// It is an eigenvector of the whole, and needs no product.
    Deflated,
}

/// An eigenvalue of one of the halves.
#[derive(Clone, Copy)]
struct Pole {
    value: f64,
    z: f64,
    column: usize,
    reach: Reach,
}

pub fn stack<T: Real>(n: usize) -> StackReq {
    let merging = [StackReq::new::<Pole>(n), StackReq::new::<(f64, Root)>(n), StackReq::new::<f64>(n + LANES).array(3)];
    StackReq::all_of(&merging).or(temp_mat_scratch::<T>(n, 1).array(4))
}

/// Replaces the diagonal with the eigenvalues, in no order. The matrix's norm is not far below 1, the vectors start as
/// zeros, and the spares are at least their size.
pub fn decompose<T: Real>(
    diagonal: &mut [T],
    beside: &[T],
    mut vectors: MatMut<T>,
    spares: &mut [MatMut<T>; 2],
    stack: &mut MemStack,
) -> Result<()> {
    let (n, half) = (diagonal.len(), diagonal.len() / 2);
    if n <= MOST_UNDIVIDED {
        return iterate(diagonal, beside, vectors, stack);
    }
    let link = beside[half - 1].widened();
    diagonal[half - 1..=half].iter_mut().for_each(|element| *element -= T::of(link.abs()));
    let (top, _, _, bottom) = vectors.rb_mut().split_at_mut(half, half);
    decompose(&mut diagonal[..half], &beside[..half], top, spares, stack)?;
    decompose(&mut diagonal[half..], &beside[half..], bottom, spares, stack)?;

    let (mut poles, stack) = stack.make_with(n, |column| {
        let (row, sign, reach) =
            if column < half { (half - 1, 1.0, Reach::Top) } else { (half, link.signum(), Reach::Bottom) };
        let z = vectors[(row, column)].widened() * sign * link.abs().sqrt();
        Pole { value: diagonal[column].widened(), z, column, reach }
    });
    deflate(&mut poles, link, vectors.rb_mut());
    merge(&mut poles, diagonal, vectors, spares, stack)
}

/// The iteration does not converge among subnormal numbers, so the part is scaled up and its negligible links are cut.
fn iterate<T: Real>(diagonal: &mut [T], beside: &[T], vectors: MatMut<T>, stack: &mut MemStack) -> Result<()> {
    let mut settings = Spec::<SelfAdjointEvdParams, T>::default();
    settings.recursion_threshold = usize::MAX;
    let links = &beside[..diagonal.len().saturating_sub(1)];
    let greatest = diagonal.iter().chain(links).map(|x| x.widened().abs()).fold(0.0, f64::max);
    let power_of_two = power_of_two(greatest);
    let scaled = |element: &T| element.widened() / power_of_two;
    let link = |at| links.get(at).map(scaled).filter(|link| link.abs() > T::EPSILON * T::EPSILON).unwrap_or(0.0);
    let (copy, stack) = stack.make_with(diagonal.len(), |at| T::of(scaled(&diagonal[at])));
    let (beside, stack) = stack.make_with(diagonal.len(), |at| T::of(link(at)));
    let [copy, beside] = [&copy, &beside].map(|elements| ColRef::from_slice(elements).as_diagonal());
    let values = ColMut::from_slice_mut(diagonal).as_diagonal_mut();
    tridiagonal_self_adjoint_evd(copy, beside, values, Some(vectors), Par::Seq, stack, settings)
        .map_err(|_| error!(LinAlg, "the eigenvalues did not converge"))?;
    diagonal.iter_mut().for_each(|value| *value = T::of(value.widened() * power_of_two));
    Ok(())
}

/// Sorts the poles, and marks those that the link hardly moves. Of two that are close, a rotation makes one such.
fn deflate<T: Real>(poles: &mut [Pole], link: f64, mut vectors: MatMut<T>) {
    poles.sort_unstable_by(|a, b| a.value.total_cmp(&b.value));
    let tolerance = 2.0 * T::EPSILON * poles.iter().map(|pole| pole.value.abs()).fold(link.abs().max(0.5), f64::max);
    let mut kept = None;
    for at in 0..poles.len() {
        if poles[at].z.abs() * (2.0 * link.abs()).sqrt() <= tolerance {
            poles[at].reach = Reach::Deflated;
            continue;
        }
        let Some(before) = kept.replace(at) else { continue };
        let (low, high) = (poles[before], poles[at]);
        let z = (low.z * low.z + high.z * high.z).sqrt();
        let (cosine, sine, gap) = (high.z / z, -low.z / z, high.value - low.value);
        if (gap * cosine * sine).abs() > tolerance {
            continue;
        }
        let (first, second) = vectors.rb_mut().two_cols_mut(low.column, high.column);
        for (x, y) in first.iter_mut().zip(second.iter_mut()) {
            let (a, b) = (x.widened(), y.widened());
            (*x, *y) = (T::of(cosine * a + sine * b), T::of(cosine * b - sine * a));
        }
        let (shift, reach) = (gap * sine * sine, if low.reach == high.reach { high.reach } else { Reach::Both });
        poles[before] = Pole { value: low.value + shift, reach: Reach::Deflated, ..low };
        poles[at] = Pole { value: high.value - shift, z, reach, ..high };
    }
}

/// Turns the halves' eigenvalues and eigenvectors into those of the whole. The poles come sorted.
fn merge<T: Real>(
    poles: &mut [Pole],
    diagonal: &mut [T],
    mut vectors: MatMut<T>,
    [halves, mixes]: &mut [MatMut<T>; 2],
    stack: &mut MemStack,
) -> Result<()> {
    let n = poles.len();
    let kept = poles.iter().filter(|pole| pole.reach != Reach::Deflated);
    let (mut roots, stack) = stack.collect(kept.map(|pole| (pole.value, Root::default())));
    poles.sort_unstable_by_key(|pole| (pole.reach, pole.column));
    let (k, padded) = (roots.len(), roots.len().next_multiple_of(LANES));
    let (values, stack) = stack.make_with(padded, |at| if at < k { poles[at].value } else { f64::INFINITY });
    let (mut z, stack) = stack.make_with(padded, |at| if at < k { poles[at].z } else { 0.0 });
    let (mut spare, _) = stack.make_with(padded, |_| 0.0);
    let (mut halves, mut mixes) = (halves.rb_mut().get_mut(..n, ..n), mixes.rb_mut().get_mut(..k, ..k));
    let mut equation = Equation { poles: &values, z: &mut z };
    belay_cpu::dispatch(
        #[inline(always)]
        || -> Result<()> {
            for at in 0..k {
                let precision = (T::EPSILON / 16.0).max(2.0 * f64::EPSILON);
                roots[at].1 = equation.root(roots[at].0, roots.get(at + 1).map(|next| next.0), precision)?;
            }
            equation.refit(&roots, &mut spare);
            for (mix, &(_, root)) in columns(mixes.rb_mut()).zip(roots.iter()) {
                equation.vector(root, mix, &mut spare);
            }
            Ok(())
        },
    )?;

    for (at, pole) in poles.iter().enumerate() {
        halves.rb_mut().col_mut(at).copy_from(vectors.rb().col(pole.column));
        diagonal[at] = T::of(roots.get(at).map_or(pole.value, |(_, root)| root.origin + root.offset));
    }
    let [both, bottom] = [Reach::Both, Reach::Bottom].map(|reach| poles.partition_point(|pole| pole.reach < reach));
    for (rows, used) in [(0..n / 2, 0..bottom), (n / 2..n, both..k)] {
        let (left, right) = (halves.rb().get(rows.clone(), used.clone()), mixes.rb().get(used, ..));
        matmul(vectors.rb_mut().get_mut(rows, ..k), Accum::Replace, left, right, T::of(1.0), Par::Seq);
    }
    vectors.get_mut(.., k..).copy_from(halves.rb().get(.., k..));
    Ok(())
}
