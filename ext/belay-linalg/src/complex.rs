//! The factorisations of complex matrices that a real matrix of twice the order cannot stand in for.
//!
//! `eigh` and `svd` reduce the matrix to a real one, and leave the iteration to the real routines.

use belay_core::{Result, bail};
use faer::dyn_stack::StackReq;
use faer::prelude::{Reborrow, ReborrowMut};
use faer::{MatMut, MatRef, c64};

use crate::batch::Item;
use crate::matrix::{clear_above_diagonal, column, columns, convert, normalize, set_identity};
use crate::method::Method;
use crate::problem::{Extent, Problem, Routine};
use crate::scalar::{Scalar, quotient};
use crate::vector::subtract_multiple;
use crate::workspace::{Workspace, bytes_for, stacked};
use crate::{determinant, eigh, reflection, squarish};

pub const DETERMINANT: Method = Method { scratch_bytes: square_bytes, run: eliminate };
pub const CHOLESKY: Method = Method { scratch_bytes: square_bytes, run: cholesky };
pub const QR: Method = Method { scratch_bytes: qr_bytes, run: qr };
pub const EIGH: Method = Method { scratch_bytes: eigh_bytes, run: hermitian };
pub const SVD: Method = Method { scratch_bytes: svd_bytes, run: svd };

const ZERO: c64 = Scalar::ZERO;

fn square_bytes(problem: &Problem) -> usize {
    bytes_for::<c64>(&[(problem.rows, problem.rows)], StackReq::EMPTY)
}

fn eliminate(problem: &Problem, item: &Item, mut workspace: Workspace) -> Result<()> {
    let (n, mut swaps) = (problem.rows, 0);
    let mut a = workspace.matrix::<c64>(n, n);
    item.a.load(stacked(a.rb_mut()));
    for at in 0..n {
        // As bits, NaN is the greatest size, so it spreads.
        let best = (at..n).rev().max_by_key(|&row| a[(row, at)].size().abs().to_bits()).unwrap_or(at);
        let pivot = a[(best, at)];
        if pivot == ZERO {
            break;
        }
        swaps += usize::from(best != at);
        let mut rest = columns(a.rb_mut().get_mut(at.., at..)).map(|column| {
            column.swap(0, best - at);
            column.split_at_mut(1)
        });
        let (_, ratios) = rest.next().expect("the pivot's column");
        ratios.iter_mut().for_each(|ratio| *ratio = quotient(*ratio, pivot));
        rest.for_each(|(top, below)| subtract_multiple(below, top[0], ratios));
    }
    determinant::store(problem, item, swaps, (0..n).map(|at| a[(at, at)]));
    Ok(())
}

/// Loads a Hermitian matrix's lower triangle. The diagonal's imaginary parts are not read.
fn load_triangle(item: &Item, upper: bool, mut a: MatMut<c64>) {
    item.a.adjoint_if(upper).load(stacked(a.rb_mut()));
    (0..a.nrows()).for_each(|at| a[(at, at)].im = 0.0);
    clear_above_diagonal(a);
}

fn cholesky(problem: &Problem, item: &Item, mut workspace: Workspace) -> Result<()> {
    let upper = matches!(problem.routine, Routine::Cholesky { upper: true });
    let mut a = workspace.matrix::<c64>(problem.rows, problem.rows);
    load_triangle(item, upper, a.rb_mut());
    if !stacked(a.rb_mut()).rb().is_all_finite() {
        bail!(LinAlg, "the matrix holds NaN or an infinity");
    }
    for at in 0..problem.rows {
        let (done, rest) = a.rb_mut().get_mut(at.., ..).split_at_col_mut(at);
        let own = column(rest, 0);
        columns(done).for_each(|earlier| subtract_multiple(own, earlier[0].conjugate(), earlier));
        let root = own[0].re.sqrt();
        if root.is_nan() || root == 0.0 {
            bail!(LinAlg, "the matrix is not positive definite");
        }
        own.iter_mut().for_each(|element| *element /= root);
        own[0] = root.into();
    }
    item.results[0].adjoint_if(upper).store(stacked(a).rb());
    Ok(())
}

/// Those of the matrix and of Q.
fn qr_shapes(problem: &Problem) -> [(usize, usize); 2] {
    let width = if let Routine::Qr(Some(extent)) = problem.routine { problem.width(extent, problem.rows) } else { 0 };
    [(problem.rows, problem.columns), (problem.rows, width)]
}

fn qr_bytes(problem: &Problem) -> usize {
    bytes_for::<c64>(&qr_shapes(problem), StackReq::new::<c64>(problem.columns).array(3))
}

fn qr(problem: &Problem, item: &Item, mut workspace: Workspace) -> Result<()> {
    let [mut a, mut q] = qr_shapes(problem).map(|(rows, columns)| workspace.matrix::<c64>(rows, columns));
    let (stack, k) = (workspace.into_stack(), problem.shorter());
    item.a.load(stacked(a.rb_mut()));
    // Nothing here iterates, so NaN can be left to spread.
    let (scales, stack) =
        stack.make_with(a.ncols(), |at| normalize(stacked(a.rb_mut().subcols_mut(at, 1))).unwrap_or(1.0));
    let (mut diagonal, stack) = stack.make_with(k, |_| 0.0);
    let (mut taus, _) = stack.make_with(k, |_| ZERO);
    (0..k).for_each(|at| (taus[at], diagonal[at]) = reflection::clear_column(a.rb_mut(), at));
    if matches!(problem.routine, Routine::Qr(Some(_))) {
        set_identity(q.rb_mut());
        reflection::apply_all(a.rb_mut(), &taus, q.rb_mut());
        item.results[1].store(stacked(q.rb_mut()).rb());
    }
    (0..k).for_each(|at| a[(at, at)] = diagonal[at].into());
    let mut r = a.subrows_mut(0, k.max(q.ncols()));
    for (at, column) in columns(r.rb_mut()).enumerate() {
        let (above, below) = column.split_at_mut(k.min(at + 1));
        above.iter_mut().for_each(|element| *element *= scales[at]);
        below.fill(ZERO);
    }
    item.results[0].store(stacked(r).rb());
    Ok(())
}

fn eigh_bytes(problem: &Problem) -> usize {
    let n = problem.rows;
    let vectors = eigh::vector_shapes(problem);
    let stack = StackReq::new::<c64>(n).array(4).and(eigh::stack::<f64>(n));
    bytes_for::<c64>(&[(n, n), vectors[0]], stack).saturating_add(bytes_for::<f64>(&vectors, StackReq::EMPTY))
}

fn hermitian(problem: &Problem, item: &Item, mut workspace: Workspace) -> Result<()> {
    let (n, shapes) = (problem.rows, eigh::vector_shapes(problem));
    let [mut a, mut vectors] = [(n, n), shapes[0]].map(|(rows, columns)| workspace.matrix::<c64>(rows, columns));
    let spares = shapes.map(|(rows, columns)| workspace.matrix::<f64>(rows, columns));
    load_triangle(item, matches!(problem.routine, Routine::Eigh { upper: true, .. }), a.rb_mut());
    let scale = normalize(stacked(a.rb_mut()))?;
    for column in 1..n {
        (0..column).for_each(|row| a[(row, column)] = a[(column, row)].conjugate());
    }
    let (mut taus, stack) = workspace.into_stack().make_with(n - 1, |_| ZERO);
    let (mut spare, stack) = stack.make_with(n, |_| ZERO);
    let (mut beside, stack) = stack.make_with(n, |_| 0.0);
    reflection::hessenberg(a.rb_mut(), &mut taus, &mut beside, &mut spare);
    let (mut values, stack) = stack.make_with(n, |at| a[(at, at)].re);
    if let Some(real) = eigh::diagonalize(&mut values, &beside, spares, stack)? {
        convert(real.rb(), vectors.rb_mut());
        reflection::apply_all(a.get_mut(1.., ..), &taus, vectors.rb_mut().get_mut(1.., ..));
        item.results[1].store(stacked(vectors).rb());
    }
    item.results[0].store_scaled(MatRef::from_row_major_slice(&values, 1, n), scale);
    Ok(())
}

/// The shapes for an SVD. A wide matrix is worked on as its adjoint.
struct SvdShapes {
    /// The matrix, the reflections on its right, U and V.
    complex: [(usize, usize); 4],
    /// The bidiagonal matrix, and its singular values, U and V.
    real: [(usize, usize); 4],
    vectors: Option<Extent>,
}

impl SvdShapes {
    fn new(problem: &Problem) -> Self {
        let Routine::Svd(vectors) = problem.routine else { unreachable!("the routine chose this method") };
        let (m, n) = (problem.rows.max(problem.columns), problem.shorter());
        let [u, v] = [m, n].map(|rows| (rows, vectors.map_or(0, |extent| problem.width(extent, rows))));
        Self { complex: [(m, n), (n, n), u, v], real: [(n, n), (n, 1), v, v], vectors }
    }
}

fn svd_bytes(problem: &Problem) -> usize {
    let SvdShapes { complex: complex @ [(m, n), ..], real, vectors } = SvdShapes::new(problem);
    let own = bytes_for::<c64>(&complex, StackReq::new::<c64>(m).and(StackReq::new::<c64>(2 * n)));
    own.saturating_add(bytes_for::<f64>(&real, squarish::stack(n, n, vectors)))
}

fn svd(problem: &Problem, item: &Item, mut workspace: Workspace) -> Result<()> {
    let SvdShapes { complex: complex @ [(m, n), ..], real, vectors } = SvdShapes::new(problem);
    let [mut a, mut rights, mut u, mut v] = complex.map(|(rows, columns)| workspace.matrix::<c64>(rows, columns));
    let [mut bidiagonal, mut values, mut real_u, mut real_v] =
        real.map(|(rows, columns)| workspace.matrix::<f64>(rows, columns));
    let (mut taus, stack) = workspace.into_stack().make_with(2 * n, |_| ZERO);
    let (mut spare, stack) = stack.make_with(m, |_| ZERO);
    let ((left_taus, right_taus), is_wide) = (taus.split_at_mut(n), m > problem.rows);
    item.a.adjoint_if(is_wide).load(stacked(a.rb_mut()));
    let scale = normalize(stacked(a.rb_mut()))?;
    bidiagonal.fill(0.0);
    for at in 0..n {
        (left_taus[at], bidiagonal[(at, at)]) = reflection::clear_column(a.rb_mut(), at);
        let next = at + 1;
        if next < n {
            let row = &mut column(rights.rb_mut(), next)[next..];
            row.iter_mut().zip(next..).for_each(|(element, column)| *element = a[(at, column)].conjugate());
            (right_taus[next], bidiagonal[(at, next)]) = reflection::make(row);
            reflection::on_the_right(a.rb_mut().get_mut(next.., next..), row, right_taus[next], &mut spare);
        }
    }
    squarish::decompose(bidiagonal.rb(), values.rb_mut(), real_u.rb_mut(), real_v.rb_mut(), stack)?;
    item.results[0].store_scaled(values.rb().transpose(), scale);
    if vectors.is_some() {
        set_identity(u.rb_mut());
        for (real, reflections, taus, mut factor) in
            [(real_u, a, left_taus, u.rb_mut()), (real_v, rights, right_taus, v.rb_mut())]
        {
            convert(real.rb(), factor.rb_mut().get_mut(..n, ..n));
            reflection::apply_all(reflections, taus, factor);
        }
        let (u, v) = if is_wide { (v, u) } else { (u, v) };
        item.results[1].store(stacked(u).rb());
        item.results[2].adjoint_if(true).store(stacked(v).rb());
    }
    Ok(())
}
