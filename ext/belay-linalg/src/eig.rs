//! Any square matrix's eigenvalues and eigenvectors, by way of its Schur form.
//!
//! A real matrix's are exactly real, or come in exactly conjugate pairs.

use belay_core::Result;
use faer::dyn_stack::StackReq;
use faer::prelude::{Reborrow, ReborrowMut};
use faer::{MatMut, c64};

use crate::balance::{Origin, balance};
use crate::batch::Item;
use crate::matrix::{column, columns, convert, normalize, set_identity};
use crate::method::Method;
use crate::problem::{Problem, Routine};
use crate::scalar::{Scalar, quotient};
use crate::vector::{dot, subtract_multiple};
use crate::workspace::{Workspace, bytes_for, stacked};
use crate::{reflection, schur};

/// Where an eigenvalue repeats, no divisor is smaller than this.
const LEAST_GAP: f64 = 1e-140;

type Shape = (usize, usize);

pub fn method<T: Scalar>() -> Method {
    Method { scratch_bytes: scratch_bytes::<T>, run: run::<T> }
}

/// Those of the matrix and its Schur vectors, and then of their complex copies and the eigenvalues.
fn shapes(problem: &Problem) -> ([Shape; 2], [Shape; 3]) {
    let n = problem.rows;
    let kept = if matches!(problem.routine, Routine::Eig { vectors: true }) { n } else { 0 };
    ([(n, n), (kept, n)], [(kept, kept), (kept, kept), (1, n)])
}

fn scratch_bytes<T: Scalar>(problem: &Problem) -> usize {
    let ((own, complex), n) = (shapes(problem), problem.rows);
    let stack = StackReq::new::<Origin>(n).and(StackReq::new::<c64>(n).array(5));
    bytes_for::<T>(&own, stack).saturating_add(bytes_for::<c64>(&complex, StackReq::EMPTY))
}

/// Scaling helps the eigenvalues, but undoing it can magnify the errors of the vectors. Then it is left out.
fn run<T: Scalar>(problem: &Problem, item: &Item, mut workspace: Workspace) -> Result<()> {
    if !decompose::<T>(problem, item, workspace.borrowed(), true)? {
        decompose::<T>(problem, item, workspace, false)?;
    }
    Ok(())
}

/// Stores the results, unless scaling has spoiled them. Returns whether it has stored them.
fn decompose<T: Scalar>(problem: &Problem, item: &Item, mut workspace: Workspace, may_scale: bool) -> Result<bool> {
    let ((own, complex), n) = (shapes(problem), problem.rows);
    let [mut h, mut z] = own.map(|(rows, columns)| workspace.matrix::<T>(rows, columns));
    let [mut t, mut q, mut values] = complex.map(|(rows, columns)| workspace.matrix::<c64>(rows, columns));
    let (mut origins, stack) = workspace.into_stack().make_with(n, |index| Origin { index, scale: 1.0 });
    let (mut taus, stack) = stack.make_with(n - 1, |_| T::ZERO);
    let (mut beside, stack) = stack.make_with(n - 1, |_| 0.0);
    let (mut spare, stack) = stack.make_with(n, |_| T::ZERO);
    item.a.load(T::as_real(h.rb_mut()));
    balance(h.rb_mut(), &mut origins, may_scale);
    let scale = normalize(T::as_real(h.rb_mut()))?;
    reflection::hessenberg(h.rb_mut(), &mut taus, &mut beside, &mut spare);
    let has_vectors = z.nrows() > 0;
    if has_vectors {
        set_identity(z.rb_mut());
        reflection::apply_all(h.rb_mut().get_mut(1.., ..), &taus, z.rb_mut().get_mut(1.., 1..));
    }
    for (at, (column, &beside)) in columns(h.rb_mut()).zip(beside.iter()).enumerate() {
        column[at + 1..].fill(T::ZERO);
        column[at + 1] = T::from(beside);
    }
    schur::iterate(h.rb_mut(), z.rb_mut())?;

    let (mut spares, _) = stack.make_with(2 * n, |_| c64::from(0.0));
    if has_vectors {
        convert(h.rb(), t.rb_mut());
        convert(z.rb(), q.rb_mut());
    }
    (0..n).for_each(|at| values[(0, at)] = h[(at, at)].into());
    for at in (0..n - 1).filter(|&at| h[(at + 1, at)] != T::ZERO) {
        let (pair, vector) = schur::eigenvalues(schur::block(h.rb(), at));
        [values[(0, at)], values[(0, at + 1)]] = pair;
        if has_vectors {
            split_block(t.rb_mut(), q.rb_mut(), at, vector, &mut spares);
            [t[(at, at)], t[(at + 1, at + 1)]] = pair;
        }
    }
    if has_vectors {
        find_vectors(t.rb_mut(), q.rb_mut(), &origins, T::IS_REAL, &mut spares);
        if origins.iter().any(|origin| origin.scale != 1.0) {
            item.a.load(T::as_real(h.rb_mut()));
            let factor = scale / normalize(T::as_real(h.rb_mut()))?;
            convert(h.rb(), t.rb_mut());
            if !is_sound(t, q.rb_mut(), |at| values[(0, at)] * factor, &mut spares) {
                return Ok(false);
            }
        }
        item.results[1].store(stacked(q).rb());
    }
    item.results[0].store_scaled(stacked(values).rb(), scale);
    Ok(true)
}

/// Whether A V x = V Λ x for a vector x with no pattern. The matrix's largest element is near 1.
fn is_sound(a: MatMut<c64>, vectors: MatMut<c64>, value: impl Fn(usize) -> c64, spares: &mut [c64]) -> bool {
    spares.fill(0.0.into());
    let (image, miss) = spares.split_at_mut(a.nrows());
    for (at, vector) in columns(vectors).enumerate() {
        let weight = c64::from(1.0 + libm::sin((at as f64 + 1.0).powi(2)) / 2.0);
        subtract_multiple(image, weight, vector);
        subtract_multiple(miss, weight * value(at), vector);
    }
    columns(a).zip(&*image).for_each(|(column, &x)| subtract_multiple(miss, x, column));
    dot(miss, miss).re.sqrt() <= 64.0 * f64::EPSILON * miss.len() as f64
}

/// Makes a 2 × 2 block triangular, given an eigenvector of it.
fn split_block(mut t: MatMut<c64>, q: MatMut<c64>, at: usize, mut v: [c64; 2], spare: &mut [c64]) {
    let (tau, _) = reflection::make(&mut v);
    reflection::on_the_left(t.rb_mut().get_mut(at..at + 2, at..), &v, tau.conjugate());
    reflection::on_the_right(t.get_mut(..at + 2, at..at + 2), &v, tau, spare);
    reflection::on_the_right(q.get_mut(.., at..at + 2), &v, tau, spare);
}

/// Replaces the Schur vectors with eigenvectors of length 1, whose largest elements are real. Each needs only the Schur
/// vectors up to its own, so the last goes first.
fn find_vectors(mut t: MatMut<c64>, mut q: MatMut<c64>, origins: &[Origin], is_real: bool, spares: &mut [c64]) {
    let (x, image) = spares.split_at_mut(origins.len());
    for at in (0..origins.len()).rev() {
        let value = t[(at, at)];
        if is_real && value.im < 0.0 {
            continue;
        }
        substitute(t.rb_mut(), &mut x[..=at]);
        image.fill(0.0.into());
        columns(q.rb_mut()).zip(&x[..=at]).for_each(|(column, &x)| subtract_multiple(image, x, column));
        let vector = column(q.rb_mut(), at);
        origins.iter().zip(&*image).for_each(|(origin, element)| vector[origin.index] = element * origin.scale);
        standardize(vector, is_real && value.im == 0.0);
        if is_real && value.im > 0.0 {
            (0..origins.len()).for_each(|row| q[(row, at + 1)] = q[(row, at)].conjugate());
        }
    }
}

/// The eigenvector of a triangular matrix that ends where `x` does. Its largest element is near 1.
fn substitute(mut t: MatMut<c64>, x: &mut [c64]) {
    let last = x.len() - 1;
    let value = t[(last, last)];
    let least = LEAST_GAP.max(f64::EPSILON * value.size());
    x.fill(0.0.into());
    for at in (0..=last).rev() {
        let gap = t[(at, at)] - value;
        x[at] =
            if at == last { 1.0.into() } else { quotient(x[at], if gap.size() < least { least.into() } else { gap }) };
        if x[at].size() > 2.0 {
            let shrink = x[at].size().recip();
            x.iter_mut().for_each(|element| *element *= shrink);
        }
        let known = x[at];
        subtract_multiple(&mut x[..at], known, column(t.rb_mut(), at));
    }
}

fn standardize(vector: &mut [c64], is_real: bool) {
    let magnitudes = vector.iter().map(|element| libm::hypot(element.re, element.im)).enumerate();
    let (largest, _) = magnitudes.fold((0, 0.0), |best, next| if next.1 > best.1 { next } else { best });
    let divisor = vector[largest];
    for element in vector.iter_mut() {
        *element = quotient(*element, divisor);
        if is_real {
            element.im = 0.0;
        }
    }
    vector[largest] = 1.0.into();
    let length = dot(vector, vector).re.sqrt();
    // Adding 0 makes every zero positive.
    vector.iter_mut().for_each(|element| *element = *element / length + c64::from(0.0));
}
