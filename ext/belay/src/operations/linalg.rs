//! The functions of `Belay::Linalg`.

use belay_core::bail;
use belay_tensor::ops::linalg::{self, Extent, Order, Triangle};
use belay_tensor::{Array, Call};

use super::{Invocation, Rows, Scope};
use crate::decode;
use crate::ruby::{Result, Value};

const QR_MODES: &[(&str, Option<Extent>)] =
    &[("reduced", Some(Extent::Reduced)), ("complete", Some(Extent::Complete)), ("r", None)];
const IS_UPPER: &[(&str, bool)] = &[("lower", false), ("upper", true), ("L", false), ("U", true)];
/// Whether the matrix is transposed, and whether it is conjugated.
const TRANSPOSITIONS: &[(&str, (bool, bool))] = &[("N", (false, false)), ("T", (true, false)), ("C", (true, true))];

pub fn declare(rows: &mut Rows) {
    //| # Linear algebra
    //| The `x` for which `a.matmul(x)` is `b`, where `a` is square. A singular `a` gives a `Belay::LinAlgError`.
    //| A `b` with one axis is a vector; otherwise its batch axes broadcast with those of `a`.
    //|   Belay::Linalg.solve([[3, 1], [1, 2]], [9, 8]).to_a # => [2.0, 3.0]
    rows.add(Scope::Linalg, "solve", "a, b, out:", |it| {
        let (a, b) = (it.operand_at(0)?, it.operand_at(1)?);
        it.compute(|call| linalg::solve(call, &a, &b))
    });
    //| As `solve`, but faster, for a triangular `a`. It reads the upper triangle, or the lower one with `lower: true`.
    //| `unit_diagonal: true` takes the diagonal to be ones. `trans: :T` (or 1) solves with the transpose of `a`, and
    //| `:C` (or 2) with its conjugate transpose.
    //| @param trans: :N | :T | :C | 0 | 1 | 2 = :N; lower: bool = false; unit_diagonal: bool = false
    //|   Belay::Linalg.solve_triangular([[2, 1], [0, 4]], [4, 8]).to_a # => [1.0, 2.0]
    rows.add(Scope::Linalg, "solve_triangular", "a, b, trans:, lower:, unit_diagonal:, out:", |it| {
        let (transpose, conjugate) = it.or("trans", (false, false), transposition)?;
        let (lower, unit_diagonal) =
            (it.or("lower", false, decode::flag)?, it.or("unit_diagonal", false, decode::flag)?);
        let (a, b) = (it.operand_at(0)?, it.operand_at(1)?);
        it.compute(|call| {
            linalg::solve_triangular(call, &a, &b, Triangle { lower, unit_diagonal, transpose, conjugate })
        })
    });
    //| The inverse of a square matrix. A singular one gives a `Belay::LinAlgError`.
    //|   Belay::Linalg.inv([[1, 2], [3, 4]]).to_a # => [[-2.0, 1.0], [1.5, -0.5]]
    rows.add(Scope::Linalg, "inv", "a, out:", |it| {
        let a = it.operand_at(0)?;
        it.compute(|call| linalg::inv(call, &a))
    });
    //| The Moore-Penrose pseudo-inverse of any matrix. Singular values up to `rcond` times the greatest count as 0.
    //| @param rcond: Numeric? = 1e-15
    //|   Belay::Linalg.pinv([[2, 0, 0], [0, 0, 0]]).to_a # => [[0.5, 0.0], [0.0, 0.0], [0.0, 0.0]]
    rows.add(Scope::Linalg, "pinv", "a, rcond?, out:", |it| {
        let (a, rcond) = (it.operand_at(0)?, it.or("rcond", 1e-15, decode::float)?);
        it.compute(|call| linalg::pinv(call, &a, rcond))
    });
    //| The determinant of a square matrix.
    //|   Belay::Linalg.det([[1, 2], [3, 4]]).item # => -2.0
    rows.add(Scope::Linalg, "det", "a, out:", |it| {
        let a = it.operand_at(0)?;
        it.compute(|call| linalg::det(call, &a))
    });
    //| The determinant's `[sign, log]`, from which it is `sign * log.exp`, for a determinant that a float cannot hold.
    //| A singular matrix has the sign 0 and the logarithm `-Float::INFINITY`. A complex sign has magnitude 1.
    //| @return [NDArray, NDArray]
    //|   Belay::Linalg.slogdet([[0, 1], [1, 0]]).map(&:item) # => [-1.0, 0.0]
    rows.add(Scope::Linalg, "slogdet", "a", |it| {
        let a = it.operand_at(0)?;
        factors(it, true, |call| linalg::slogdet(call, &a))
    });
    //| The lower triangular `l` for which `l.matmul(l.T.conj)` is `a`, a symmetric or Hermitian positive definite matrix.
    //| It reads only the lower triangle. With `upper: true` it reads the upper one, and gives `l.T.conj`.
    //| @param upper: bool = false
    //|   Belay::Linalg.cholesky([[4, 2], [2, 10]]).to_a # => [[2.0, 0.0], [1.0, 3.0]]
    rows.add(Scope::Linalg, "cholesky", "a, upper:, out:", |it| {
        let (a, upper) = (it.operand_at(0)?, it.or("upper", false, decode::flag)?);
        it.compute(|call| linalg::cholesky(call, &a, upper))
    });
    //| Factors a matrix into `[q, r]`, where `q` has orthonormal columns and `r` is upper triangular.
    //| `mode: :complete` makes `q` square, and `mode: :r` gives `r` alone.
    //| @param mode: :reduced | :complete = :reduced
    //| @return NDArray if mode: :r
    //| @return [NDArray, NDArray]
    //|   Belay::Linalg.qr([[3], [4]]).map { _1.abs.to_a } # => [[[0.6], [0.8]], [[5.0]]]
    rows.add(Scope::Linalg, "qr", "a, mode:, out:", |it| {
        let extent = it.or("mode", Some(Extent::Reduced), |mode, what| decode::choice(mode, what, QR_MODES))?;
        let a = it.operand_at(0)?;
        factors(it, extent.is_some(), |call| linalg::qr(call, &a, extent))
    });
    //| The singular value decomposition `[u, s, vt]`, with `s` descending, or `s` alone with `compute_uv: false`.
    //| `u` and `vt` are square; with `full_matrices: false` they have only one vector for each singular value.
    //| @param full_matrices: bool = true; compute_uv: true = true
    //| @return NDArray if compute_uv: false
    //| @return [NDArray, NDArray, NDArray]
    //|   u, s, vt = Belay::Linalg.svd([[0, 2], [3, 0], [0, 0]])
    //|   [u.shape, s.to_a, vt.shape] # => [[3, 3], [3.0, 2.0], [2, 2]]
    rows.add(Scope::Linalg, "svd", "a, full_matrices:, compute_uv:, out:", |it| {
        let extent = if it.or("full_matrices", true, decode::flag)? { Extent::Complete } else { Extent::Reduced };
        let vectors = it.or("compute_uv", true, decode::flag)?.then_some(extent);
        let a = it.operand_at(0)?;
        factors(it, vectors.is_some(), |call| linalg::svd(call, &a, vectors))
    });
    //| The `[values, vectors]` of a symmetric or Hermitian matrix: its eigenvalues ascending, and an eigenvector in each
    //| column. It reads only the triangle that `uplo` names.
    //| @param uplo: :lower | :upper | :L | :U = :lower
    //| @return [NDArray, NDArray]
    //|   Belay::Linalg.eigh([[2, 1], [1, 2]]).first.to_a # => [1.0, 3.0]
    rows.add(Scope::Linalg, "eigh", "a, uplo:", |it| {
        let (a, upper) = (it.operand_at(0)?, it.or("uplo", false, |uplo, what| decode::choice(uplo, what, IS_UPPER))?);
        factors(it, true, |call| linalg::eigh(call, &a, upper, true))
    });
    //| The eigenvalues that `eigh` gives, without the work of finding the eigenvectors.
    //| @param uplo: :lower | :upper | :L | :U = :lower
    //|   Belay::Linalg.eigvalsh([[2, 1], [1, 2]]).to_a # => [1.0, 3.0]
    rows.add(Scope::Linalg, "eigvalsh", "a, uplo:, out:", |it| {
        let (a, upper) = (it.operand_at(0)?, it.or("uplo", false, |uplo, what| decode::choice(uplo, what, IS_UPPER))?);
        factors(it, false, |call| linalg::eigh(call, &a, upper, false))
    });
    //| The `[values, vectors]` of any square matrix: its eigenvalues in no order, and an eigenvector of length 1 in each
    //| column. Both are always complex.
    //| @return [NDArray, NDArray]
    //|   values, vectors = Belay::Linalg.eig([[2, 0], [0, 3]])
    //|   [values.real.to_a, vectors.real.to_a] # => [[2.0, 3.0], [[1.0, 0.0], [0.0, 1.0]]]
    rows.add(Scope::Linalg, "eig", "a", |it| {
        let a = it.operand_at(0)?;
        factors(it, true, |call| linalg::eig(call, &a, true))
    });
    //| The eigenvalues that `eig` gives, without the work of finding the eigenvectors. They are always complex.
    //|   Belay::Linalg.eigvals([[0, -1], [1, 0]]).imag.to_a # => [1.0, -1.0]
    rows.add(Scope::Linalg, "eigvals", "a, out:", |it| {
        let a = it.operand_at(0)?;
        factors(it, false, |call| linalg::eig(call, &a, false))
    });
    //| The `x` of least norm that brings `a.matmul(x)` closest to `b`, for one matrix. Singular values up to `rcond`
    //| times the greatest count as 0; by default `rcond` is `Float::EPSILON` times the longer side of `a`.
    //| @param rcond: Numeric? = nil
    //|   Belay::Linalg.lstsq([[0, 1], [1, 1], [2, 1]], [1, 3, 5]).to_a # => [2.0, 1.0]
    rows.add(Scope::Linalg, "lstsq", "a, b, rcond:, out:", |it| {
        let (a, b, rcond) = (it.operand_at(0)?, it.operand_at(1)?, it.optional("rcond", decode::float)?);
        it.compute(|call| linalg::lstsq(call, &a, &b, rcond))
    });
    //| A vector norm over one axis, or a matrix norm over two. `ord` is a power, or for a matrix `:fro` or `:nuc`.
    //| With neither `ord` nor `axis`, it is the 2-norm of all the elements.
    //| @param ord: order? = nil
    //|   Belay::Linalg.norm([3, -4]).item # => 5.0
    //|   Belay::Linalg.norm([[3, -4], [1, 1]], 1, axis: 1).to_a # => [7.0, 2.0]
    rows.add(Scope::Linalg, "norm", "array, ord?, axis:, keepdims:, out:", |it| {
        let axes = it.optional("axis", decode::axes)?;
        let (order, keepdims) = (it.optional("ord", order)?, it.or("keepdims", false, decode::flag)?);
        let array = it.array()?;
        it.compute(|call| linalg::norm(call, &array, order, axes.as_deref(), keepdims))
    });
}

fn transposition(value: Value, what: &str) -> Result<(bool, bool)> {
    if value.is_name() {
        return decode::choice(value, what, TRANSPOSITIONS);
    }
    match decode::integer(value, what)? {
        number @ 0..=2 => Ok(TRANSPOSITIONS[number as usize].1),
        number => bail!(Argument, "{what} must be 0, 1 or 2, or :N, :T or :C, not {number}"),
    }
}

fn order(value: Value, what: &str) -> Result<Order> {
    if value.is_name() {
        return decode::choice(value, what, &[("fro", Order::Frobenius), ("nuc", Order::Nuclear)]);
    }
    match decode::float(value, what)? {
        power if power.is_nan() => bail!(Argument, "{what} must be a number, not NaN"),
        power => Ok(Order::Power(power)),
    }
}

/// Several results come as an Array, and one by itself.
fn factors<'gvl>(
    it: &Invocation<'gvl>,
    are_several: bool,
    compute: impl Fn(&Call) -> belay_core::Result<Vec<Array>>,
) -> Result<Value<'gvl>> {
    if !are_several {
        return it.compute(|call| Ok(compute(call)?.swap_remove(0)));
    }
    if it.get("out").is_some() {
        bail!(Argument, "out: takes one array, and this call computes several");
    }
    it.several(it.frame.attempt(compute)?)
}
