//! The inner loops on columns, written with vectors, since the compiler hardly vectorises complex products.
//!
//! A last, partial vector takes the same instructions as the others, so an element's bits do not depend on its place.

use faer::c64;
use faer::traits::pulp::{Arch, Simd, WithSimd};

/// The operations on vectors of one type of number.
pub trait Lanes: Copy + Default {
    type Vector<S: Simd>: Copy;

    fn vectors<S: Simd>(column: &[Self]) -> (&[Self::Vector<S>], &[Self]);
    fn vectors_mut<S: Simd>(column: &mut [Self]) -> (&mut [Self::Vector<S>], &mut [Self]);
    fn load_part<S: Simd>(simd: S, part: &[Self]) -> Self::Vector<S>;
    fn store_part<S: Simd>(simd: S, part: &mut [Self], vector: Self::Vector<S>);
    fn splat<S: Simd>(self, simd: S) -> Self::Vector<S>;
    /// a b + c.
    fn mul_add<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>, c: Self::Vector<S>) -> Self::Vector<S>;
    /// The same, with the conjugate of a.
    fn conj_mul_add<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>, c: Self::Vector<S>) -> Self::Vector<S>;
    fn total<S: Simd>(simd: S, sums: [Self::Vector<S>; 4]) -> Self;
}

macro_rules! lanes {
    ($type:ty, $vector:ident, $vectors:ident, $vectors_mut:ident, $load:ident, $store:ident, $splat:ident,
     $mul_add:ident, $conj_mul_add:ident, $add:ident, $sum:ident) => {
        impl Lanes for $type {
            type Vector<S: Simd> = S::$vector;

            #[inline(always)]
            fn vectors<S: Simd>(column: &[Self]) -> (&[S::$vector], &[Self]) {
                S::$vectors(column)
            }

            #[inline(always)]
            fn vectors_mut<S: Simd>(column: &mut [Self]) -> (&mut [S::$vector], &mut [Self]) {
                S::$vectors_mut(column)
            }

            #[inline(always)]
            fn load_part<S: Simd>(simd: S, part: &[Self]) -> S::$vector {
                simd.$load(part)
            }

            #[inline(always)]
            fn store_part<S: Simd>(simd: S, part: &mut [Self], vector: S::$vector) {
                simd.$store(part, vector);
            }

            #[inline(always)]
            fn splat<S: Simd>(self, simd: S) -> S::$vector {
                simd.$splat(self)
            }

            #[inline(always)]
            fn mul_add<S: Simd>(simd: S, a: S::$vector, b: S::$vector, c: S::$vector) -> S::$vector {
                simd.$mul_add(a, b, c)
            }

            #[inline(always)]
            fn conj_mul_add<S: Simd>(simd: S, a: S::$vector, b: S::$vector, c: S::$vector) -> S::$vector {
                simd.$conj_mul_add(a, b, c)
            }

            #[inline(always)]
            fn total<S: Simd>(simd: S, [a, b, c, d]: [S::$vector; 4]) -> Self {
                simd.$sum(simd.$add(simd.$add(a, b), simd.$add(c, d)))
            }
        }
    };
}

lanes! {
    f64, f64s, as_simd_f64s, as_mut_simd_f64s, partial_load_f64s, partial_store_f64s, splat_f64s,
    mul_add_e_f64s, mul_add_e_f64s, add_f64s, reduce_sum_f64s
}
lanes! {
    c64, c64s, as_simd_c64s, as_mut_simd_c64s, partial_load_c64s, partial_store_c64s, splat_c64s,
    mul_add_e_c64s, conj_mul_add_e_c64s, add_c64s, reduce_sum_c64s
}

/// xᴴ y, for columns of one length.
#[inline(never)]
pub fn dot<T: Lanes>(x: &[T], y: &[T]) -> T {
    struct Dot<'a, T>(&'a [T], &'a [T]);

    impl<T: Lanes> WithSimd for Dot<'_, T> {
        type Output = T;

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> T {
            let ((x, x_part), (y, y_part)) = (T::vectors::<S>(self.0), T::vectors::<S>(self.1));
            let ((x_fours, x), (y_fours, y)) = (x.as_chunks::<4>(), y.as_chunks::<4>());
            let mut sums = [T::default().splat(simd); 4];
            for (x, y) in x_fours.iter().zip(y_fours) {
                for at in 0..4 {
                    sums[at] = T::conj_mul_add(simd, x[at], y[at], sums[at]);
                }
            }
            for (&x, &y) in x.iter().zip(y) {
                sums[0] = T::conj_mul_add(simd, x, y, sums[0]);
            }
            sums[1] = T::conj_mul_add(simd, T::load_part(simd, x_part), T::load_part(simd, y_part), sums[1]);
            T::total(simd, sums)
        }
    }

    Arch::new().dispatch(Dot(x, y))
}

/// y -= factor x, where x is at least as long as y.
#[inline(never)]
pub fn subtract_multiple<T: Lanes + std::ops::Neg<Output = T>>(y: &mut [T], factor: T, x: &[T]) {
    struct AddMultiple<'a, T>(&'a mut [T], T, &'a [T]);

    impl<T: Lanes> WithSimd for AddMultiple<'_, T> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            let ((y, y_part), factor, (x, x_part)) =
                (T::vectors_mut::<S>(self.0), self.1.splat(simd), T::vectors::<S>(self.2));
            for (y, &x) in y.iter_mut().zip(x) {
                *y = T::mul_add(simd, factor, x, *y);
            }
            if !y_part.is_empty() {
                let last = T::mul_add(simd, factor, T::load_part(simd, x_part), T::load_part(simd, y_part));
                T::store_part(simd, y_part, last);
            }
        }
    }

    let x = &x[..y.len()];
    Arch::new().dispatch(AddMultiple(y, -factor, x));
}

/// A += (A v) wᵀ in one pass over a few columns of one length, where v begins with 1.
#[inline(never)]
pub fn mix<T: Lanes, const N: usize>(columns: [&mut [T]; N], v: [T; N], w: [T; N]) {
    struct Mix<'a, T, const N: usize>([&'a mut [T]; N], [T; N], [T; N]);

    impl<T: Lanes, const N: usize> Mix<'_, T, N> {
        #[inline(always)]
        fn rows<S: Simd>(simd: S, v: [T; N], w: [T; N], mut rows: [T::Vector<S>; N]) -> [T::Vector<S>; N] {
            let mut sum = rows[0];
            for at in 1..N {
                sum = T::mul_add(simd, v[at].splat(simd), rows[at], sum);
            }
            for at in 0..N {
                rows[at] = T::mul_add(simd, w[at].splat(simd), sum, rows[at]);
            }
            rows
        }
    }

    impl<T: Lanes, const N: usize> WithSimd for Mix<'_, T, N> {
        type Output = ();

        #[inline(always)]
        #[allow(clippy::needless_range_loop, reason = "a closure might not be compiled for the instruction set")]
        fn with_simd<S: Simd>(self, simd: S) {
            let Self(columns, v, w) = self;
            let columns = columns.map(T::vectors_mut::<S>);
            let mut rows = [T::default().splat(simd); N];
            for row in 0..columns[0].0.len() {
                for at in 0..N {
                    rows[at] = columns[at].0[row];
                }
                rows = Self::rows(simd, v, w, rows);
                for at in 0..N {
                    columns[at].0[row] = rows[at];
                }
            }
            for at in 0..N {
                rows[at] = T::load_part(simd, columns[at].1);
            }
            rows = Self::rows(simd, v, w, rows);
            for at in 0..N {
                T::store_part(simd, columns[at].1, rows[at]);
            }
        }
    }

    Arch::new().dispatch(Mix(columns, v, w));
}
