//! Singular values, and least squares and pseudo-inverses by way of them.

use belay_core::Result;
use faer::dyn_stack::StackReq;
use faer::linalg::householder::apply_block_householder_sequence_on_the_left_in_place_with_conj as reflect;
use faer::linalg::matmul::matmul;
use faer::prelude::{Reborrow, ReborrowMut};
use faer::{Accum, Conj, MatMut, Par};

use crate::batch::Item;
use crate::matrix::{clear_above_diagonal, columns, normalize, set_identity};
use crate::method::Method;
use crate::problem::{Extent, Problem, Routine};
use crate::workspace::{Workspace, bytes_for};
use crate::{qr, squarish};

pub const METHOD: Method = Method { scratch_bytes, run };
pub const LEAST_SQUARES: Method = Method { scratch_bytes: least_squares_bytes, run: run_least_squares };

/// The matrix as it is worked on: transposed if it is wide, and first reduced to a square if it is then tall.
struct Form {
    rows: usize,
    columns: usize,
    is_transposed: bool,
    is_tall: bool,
    vectors: Option<Extent>,
}

impl Form {
    fn new(problem: &Problem) -> Self {
        let (rows, columns) = (problem.rows.max(problem.columns), problem.shorter());
        let vectors = if let Routine::Svd(vectors) = problem.routine { vectors } else { Some(Extent::Reduced) };
        Self { rows, columns, is_transposed: rows != problem.rows, is_tall: rows >= 2 * columns, vectors }
    }

    /// Those of the matrix, the singular values, U and V, and for a tall matrix its QR's coefficients and R.
    fn shapes(&self, problem: &Problem) -> [(usize, usize); 6] {
        let (m, n) = (self.rows, self.columns);
        let factor = |rows| (rows, self.vectors.map_or(0, |extent| problem.width(extent, rows)));
        let [coefficients, r] = if self.is_tall { [qr::coefficients_shape(m, n), (n, n)] } else { [(0, 0); 2] };
        [(m, n), (n, 1), factor(m), factor(n), coefficients, r]
    }
}

fn scratch_bytes(problem: &Problem) -> usize {
    let form = Form::new(problem);
    let shapes @ [(m, n), _, (_, width), ..] = form.shapes(problem);
    let stack = squarish::stack(if form.is_tall { n } else { m }, n, form.vectors);
    bytes_for::<f64>(&shapes, stack.or(qr::stack(m, n, width)))
}

struct Factors<'a> {
    /// A column, to be multiplied by the scale.
    values: MatMut<'a, f64>,
    scale: f64,
    u: MatMut<'a, f64>,
    v: MatMut<'a, f64>,
}

fn decompose<'a>(problem: &Problem, item: &Item, mut workspace: Workspace<'a>) -> Result<Factors<'a>> {
    let form = Form::new(problem);
    let [mut a, mut values, mut u, mut v, mut coefficients, mut r] =
        form.shapes(problem).map(|(rows, columns)| workspace.matrix::<f64>(rows, columns));
    let (stack, n) = (workspace.into_stack(), form.columns);
    item.a.adjoint_if(form.is_transposed).load(a.rb_mut());
    let scale = normalize(a.rb_mut())?;
    set_identity(u.rb_mut());
    if !form.is_tall {
        squarish::decompose(a.rb(), values.rb_mut(), u.rb_mut(), v.rb_mut(), stack)?;
    } else if n > 0 {
        qr::factor(a.rb_mut(), coefficients.rb_mut(), stack);
        r.copy_from(a.rb().subrows(0, n).transpose());
        clear_above_diagonal(r.rb_mut());
        let corner = u.rb_mut().submatrix_mut(0, 0, n, v.ncols());
        squarish::decompose(r.rb().transpose(), values.rb_mut(), corner, v.rb_mut(), stack)?;
        reflect(a.rb(), coefficients.rb(), Conj::No, u.rb_mut(), Par::Seq, stack);
    }
    let (u, v) = if form.is_transposed { (v, u) } else { (u, v) };
    Ok(Factors { values, scale, u, v })
}

fn run(problem: &Problem, item: &Item, workspace: Workspace) -> Result<()> {
    let Factors { values, scale, u, v } = decompose(problem, item, workspace)?;
    item.results[0].store_scaled(values.rb().transpose(), scale);
    if matches!(problem.routine, Routine::Svd(Some(_))) {
        item.results[1].store(u.rb());
        item.results[2].store(v.rb().transpose());
    }
    Ok(())
}

/// Those of the right-hand sides, their coordinates along the singular vectors, and the solution.
fn side_shapes(problem: &Problem) -> [(usize, usize); 3] {
    let sides = if matches!(problem.routine, Routine::PseudoInverse { .. }) { problem.rows } else { problem.sides };
    [(problem.rows, problem.sides), (problem.shorter(), sides), (problem.columns, sides)]
}

fn least_squares_bytes(problem: &Problem) -> usize {
    scratch_bytes(problem).saturating_add(bytes_for::<f64>(&side_shapes(problem), StackReq::EMPTY))
}

fn run_least_squares(problem: &Problem, item: &Item, mut workspace: Workspace) -> Result<()> {
    let (Routine::LeastSquares { cutoff } | Routine::PseudoInverse { cutoff }) = problem.routine else {
        unreachable!("the routine chose this method")
    };
    let [mut b, coordinates, mut x] = side_shapes(problem).map(|(rows, columns)| workspace.matrix(rows, columns));
    let Factors { values, scale, u, v } = decompose(problem, item, workspace)?;
    let rank = (0..values.nrows()).take_while(|&at| values[(at, 0)] > cutoff * values[(0, 0)]).count();
    let mut coordinates = coordinates.subrows_mut(0, rank);
    let projection = u.rb().subcols(0, rank).transpose();
    if matches!(problem.routine, Routine::PseudoInverse { .. }) {
        coordinates.copy_from(projection);
    } else {
        item.b.load::<f64>(b.rb_mut());
        matmul(coordinates.rb_mut(), Accum::Replace, projection, b.rb(), 1.0, Par::Seq);
    }
    for column in columns(coordinates.rb_mut()) {
        column.iter_mut().enumerate().for_each(|(at, coordinate)| *coordinate = *coordinate / scale / values[(at, 0)]);
    }
    matmul(x.rb_mut(), Accum::Replace, v.rb().subcols(0, rank), coordinates.rb(), 1.0, Par::Seq);
    item.results[0].store(x.rb());
    Ok(())
}
