//! A symmetric matrix's eigenvalues and eigenvectors, by way of a tridiagonal one.

use belay_core::Result;
use faer::dyn_stack::{MemStack, StackReq};
use faer::linalg::evd::tridiag::{tridiag_in_place, tridiag_in_place_scratch};
use faer::linalg::householder::{
    apply_block_householder_sequence_on_the_left_in_place_scratch as reflecting_scratch,
    apply_block_householder_sequence_on_the_left_in_place_with_conj as reflect,
};
use faer::prelude::{Reborrow, ReborrowMut};
use faer::{Conj, MatMut, MatRef, Par};

use crate::batch::Item;
use crate::matrix::{Real, clear_above_diagonal, normalize};
use crate::method::Method;
use crate::problem::{Problem, Routine};
use crate::workspace::{Workspace, bytes_for};
use crate::{qr, root_free, tridiagonal};

pub fn method<T: Real>() -> Method {
    Method { scratch_bytes: scratch_bytes::<T>, run: run::<T> }
}

/// Those of the tridiagonal's eigenvectors and two spares, which are empty if only the values are wanted.
pub fn vector_shapes(problem: &Problem) -> [(usize, usize); 3] {
    let n = if matches!(problem.routine, Routine::Eigh { vectors: true, .. }) { problem.rows } else { 0 };
    [(n, n); 3]
}

/// Those, after the shapes of the matrix and its reflections' coefficients.
fn shapes(problem: &Problem) -> [(usize, usize); 5] {
    let (n, [vectors, ..]) = (problem.rows, vector_shapes(problem));
    [(n, n), qr::coefficients_shape(n, n - 1), vectors, vectors, vectors]
}

/// For [`diagonalize`].
pub fn stack<T: Real>(n: usize) -> StackReq {
    StackReq::new::<usize>(n).or(tridiagonal::stack::<T>(n)).or(root_free::stack(n))
}

fn scratch_bytes<T: Real>(problem: &Problem) -> usize {
    let shapes @ [(n, _), (block, _), ..] = shapes(problem);
    let reducing = tridiag_in_place_scratch::<T>(n, Par::Seq, Default::default());
    let stages = StackReq::any_of(&[reducing, stack::<T>(n), reflecting_scratch::<T>(n, block, n)]);
    bytes_for::<T>(&shapes, StackReq::new::<T>(2 * n).and(stages))
}

fn run<T: Real>(problem: &Problem, item: &Item, mut workspace: Workspace) -> Result<()> {
    let n = problem.rows;
    let [mut a, mut coefficients, spares @ ..] =
        shapes(problem).map(|(rows, columns)| workspace.matrix::<T>(rows, columns));
    let stack = workspace.into_stack();
    item.a.adjoint_if(matches!(problem.routine, Routine::Eigh { upper: true, .. })).load(a.rb_mut());
    clear_above_diagonal(a.rb_mut());
    let scale = normalize(a.rb_mut())?;
    tridiag_in_place(a.rb_mut(), coefficients.rb_mut(), Par::Seq, stack, Default::default());

    let (mut values, stack) = stack.make_with(n, |at| a[(at, at)]);
    let (beside, stack) = stack.make_with(n, |at| if at + 1 < n { a[(at + 1, at)] } else { T::of(0.0) });
    if let Some(mut vectors) = diagonalize(&mut values, &beside, spares, stack)? {
        let lower = vectors.rb_mut().get_mut(1.., ..);
        reflect(a.rb().get(1.., ..n - 1), coefficients.rb(), Conj::No, lower, Par::Seq, stack);
        item.results[1].store(vectors.rb());
    }
    item.results[0].store_scaled(MatRef::from_row_major_slice(&values, 1, n), scale);
    Ok(())
}

/// Replaces a tridiagonal matrix's diagonal with its eigenvalues, ascending. Returns the eigenvectors, if there is room.
pub fn diagonalize<'a, T: Real>(
    values: &mut [T],
    beside: &[T],
    [mut unordered, mut spares @ ..]: [MatMut<'a, T>; 3],
    stack: &mut MemStack,
) -> Result<Option<MatMut<'a, T>>> {
    let count = unordered.ncols();
    if count == 0 {
        root_free::eigenvalues(values, beside, stack)?;
    } else {
        unordered.fill(T::of(0.0));
        tridiagonal::decompose(values, beside, unordered.rb_mut(), &mut spares, stack)?;
    }
    let (mut order, _) = stack.make_with(count, |at| at);
    order.sort_unstable_by(|&a, &b| values[a].widened().total_cmp(&values[b].widened()));
    values.sort_unstable_by(|a, b| a.widened().total_cmp(&b.widened()));
    let [mut vectors, _] = spares;
    for (at, &from) in order.iter().enumerate() {
        vectors.rb_mut().col_mut(at).copy_from(unordered.rb().col(from));
    }
    Ok((count > 0).then_some(vectors))
}
