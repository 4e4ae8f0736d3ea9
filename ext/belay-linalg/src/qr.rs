//! QR by Householder's reflections.
//!
//! `faer`'s own driver drops what is left of a column once that is below 16 ε for each row, which in a tall matrix is
//! most of the digits. This one puts the same kernels together without that test.

use belay_core::Result;
use faer::dyn_stack::{MemStack, StackReq};
use faer::linalg::householder::{
    apply_block_householder_on_the_left_in_place_scratch as reflecting_scratch,
    apply_block_householder_on_the_left_in_place_with_conj as reflect,
    apply_block_householder_transpose_on_the_left_in_place_with_conj as reflect_back, make_householder_in_place,
    upgrade_householder_factor,
};
use faer::linalg::qr::no_pivoting::factor::recommended_block_size;
use faer::prelude::{Reborrow, ReborrowMut};
use faer::{Conj, MatMut, Par};

use crate::batch::Item;
use crate::matrix::{columns, normalize, set_identity};
use crate::method::Method;
use crate::problem::{Problem, Routine};
use crate::workspace::{Workspace, bytes_for};

pub const METHOD: Method = Method { scratch_bytes, run };

/// The shape of the coefficients that go with the reflections of a matrix.
pub fn coefficients_shape(rows: usize, columns: usize) -> (usize, usize) {
    (recommended_block_size::<f64>(rows, columns), rows.min(columns))
}

/// For factoring a matrix, and for applying its reflections to `others` columns.
pub fn stack(rows: usize, columns: usize, others: usize) -> StackReq {
    reflecting_scratch::<f64>(rows, coefficients_shape(rows, columns).0, columns.max(others))
}

/// The first column and the width of each block of reflections.
fn blocks((block, count): (usize, usize)) -> impl DoubleEndedIterator<Item = (usize, usize)> {
    (0..count).step_by(block).map(move |start| (start, block.min(count - start)))
}

/// Leaves R on and above the diagonal, and the reflections below it.
pub fn factor(mut a: MatMut<f64>, mut coefficients: MatMut<f64>, stack: &mut MemStack) {
    for (start, width) in blocks(coefficients.shape()) {
        let (mut panel, rest) = a.rb_mut().get_mut(start.., start..).split_at_col_mut(width);
        let mut block = coefficients.rb_mut().submatrix_mut(0, start, width, width);
        factor_panel(panel.rb_mut(), block.rb_mut(), stack);
        reflect_back(panel.rb(), block.rb(), Conj::No, rest, Par::Seq, stack);
    }
}

fn factor_panel(mut panel: MatMut<f64>, mut block: MatMut<f64>, stack: &mut MemStack) {
    let (width, half) = (panel.ncols(), panel.ncols().div_ceil(2));
    if width == 1 {
        let (head, tail) = panel.col_mut(0).split_at_row_mut(1);
        block[(0, 0)] = make_householder_in_place(head.get_mut(0), tail).tau;
        return;
    }
    let (mut left, mut right) = panel.rb_mut().split_at_col_mut(half);
    let (mut early, _, _, late) = block.rb_mut().split_at_mut(half, half);
    factor_panel(left.rb_mut(), early.rb_mut(), stack);
    reflect_back(left.rb(), early.rb(), Conj::No, right.rb_mut(), Par::Seq, stack);
    factor_panel(right.get_mut(half.., ..), late, stack);
    upgrade_householder_factor(block, panel.rb(), width, half, Par::Seq);
}

/// Those of the matrix, the reflections' coefficients, Q, and a scale for each column.
fn shapes(problem: &Problem) -> [(usize, usize); 4] {
    let (m, n) = (problem.rows, problem.columns);
    let width = if let Routine::Qr(Some(extent)) = problem.routine { problem.width(extent, m) } else { 0 };
    [(m, n), coefficients_shape(m, n), (m, width), (n, 1)]
}

fn scratch_bytes(problem: &Problem) -> usize {
    let shapes @ [(m, n), _, (_, width), _] = shapes(problem);
    bytes_for::<f64>(&shapes, stack(m, n, width))
}

fn run(problem: &Problem, item: &Item, mut workspace: Workspace) -> Result<()> {
    let [mut a, mut coefficients, mut q, mut scales] =
        shapes(problem).map(|(rows, columns)| workspace.matrix(rows, columns));
    let (stack, k) = (workspace.into_stack(), problem.shorter());
    item.a.load::<f64>(a.rb_mut());
    for at in 0..problem.columns {
        // Nothing here iterates, so NaN can be left to spread.
        scales[(at, 0)] = normalize(a.rb_mut().subcols_mut(at, 1)).unwrap_or(1.0);
    }
    factor(a.rb_mut(), coefficients.rb_mut(), stack);
    if matches!(problem.routine, Routine::Qr(Some(_))) {
        set_identity(q.rb_mut());
        for (start, width) in blocks(coefficients.shape()).rev() {
            let (panel, block) = (a.rb().get(start.., start..start + width), coefficients.rb().subcols(start, width));
            reflect(panel, block.subrows(0, width), Conj::No, q.rb_mut().get_mut(start.., start..), Par::Seq, stack);
        }
        item.results[1].store(q.rb());
    }
    let mut r = a.subrows_mut(0, k.max(q.ncols()));
    for (at, column) in columns(r.rb_mut()).enumerate() {
        let (above, below) = column.split_at_mut(k.min(at + 1));
        above.iter_mut().for_each(|element| *element *= scales[(at, 0)]);
        below.fill(0.0);
    }
    item.results[0].store(r.rb());
    Ok(())
}
