use belay_core::{Bool, DType, Element, ErrorKind, F16, Job, Layout, run_to_end};

use super::job::{MatmulJob, Work};
use crate::access::View;
use crate::simd::Isa;

/// How an operand's matrices lie in its storage.
#[derive(Clone, Copy, Debug)]
enum Order {
    Rows,
    Columns,
    /// Rows with gaps between them.
    Padded,
    /// Backwards along every axis, skipping every other element.
    Scattered,
    /// One matrix for the whole batch.
    Shared,
    /// One row for the whole matrix.
    Repeated,
}

use Order::*;

const ORDERS: [Order; 6] = [Rows, Columns, Padded, Scattered, Shared, Repeated];

struct Array<T> {
    storage: Vec<T>,
    layout: Layout,
}

impl<T: Element> Array<T> {
    fn new(batch: &[usize], [rows, columns]: [usize; 2], order: Order, mut value: impl FnMut() -> T) -> Self {
        let with_batch = |matrix: [usize; 2]| [batch, &matrix].concat();
        let (shape, row_axis) = (with_batch([rows, columns]), batch.len());
        let stored = Layout::contiguous(&match order {
            Rows => shape.clone(),
            Columns => with_batch([columns, rows]),
            Padded => with_batch([rows + 1, columns + 3]),
            Scattered => shape.iter().map(|length| length * 2).collect(),
            Shared => vec![rows, columns],
            Repeated => with_batch([1, columns]),
        });
        let storage = (0..stored.size()).map(|_| value()).collect();
        let layout = match order {
            Rows | Shared | Repeated => stored.broadcast_to(&shape).unwrap(),
            Columns => stored.permuted(&(0..row_axis).chain([row_axis + 1, row_axis]).collect::<Vec<_>>()),
            Padded => stored.sliced(row_axis, 1, rows, 1).sliced(row_axis + 1, 2, columns, 1),
            Scattered => (shape.iter().enumerate())
                .fold(stored, |layout, (axis, &length)| layout.sliced(axis, (length * 2).max(1) - 1, length, -2)),
        };
        Self { storage, layout }
    }

    fn view(&mut self) -> View {
        View { base: self.storage.as_mut_ptr().cast(), dtype: T::DTYPE, layout: self.layout.clone() }
    }

    fn values<To: Element>(&self) -> Vec<To> {
        self.layout.offsets().map(|offset| self.storage[offset].cast()).collect()
    }
}

/// Whole numbers that fill an integer's bits, or are small enough for float sums to be exact.
fn whole_numbers<T: Element>(mut state: u64) -> impl FnMut() -> T {
    move || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        match T::DTYPE {
            dtype if dtype.is_integer() => T::from_u64(state.rotate_left(32)),
            dtype if dtype.is_float() => T::from_i64((state as i64 >> 61) * 2 + 1),
            _ => T::from_u64((state >> 61 == 0) as u64),
        }
    }
}

fn multiply_with<T: Element>(a: &mut Array<T>, b: &mut Array<T>, run: impl FnOnce(&mut MatmulJob)) -> Vec<T> {
    const GUARD: usize = 70;
    let mut shape = a.layout.shape.clone();
    *shape.last_mut().unwrap() = *b.layout.shape.last().unwrap();
    let layout = Layout { offset: GUARD, ..Layout::contiguous(&shape) };
    let (garbage, size) = (T::from_word(!0), layout.size());
    let mut output = Array { storage: vec![garbage; size + 2 * GUARD], layout };
    // SAFETY: the three arrays are distinct and outlive the job.
    run(&mut unsafe { MatmulJob::new(a.view(), b.view(), output.view()) });
    let values = output.storage.drain(GUARD..GUARD + size).collect();
    assert!(output.storage.iter().all(|guard| guard.to_word() == garbage.to_word()), "wrote outside the output");
    values
}

fn multiply<T: Element>(a: &mut Array<T>, b: &mut Array<T>) -> Vec<T> {
    multiply_with(a, b, |job| run_to_end(job).unwrap())
}

fn check<T: Element>(batch: &[usize], [m, k, n]: [usize; 3], a_order: Order, b_order: Order) {
    let mut a = Array::<T>::new(batch, [m, k], a_order, whole_numbers(1));
    let mut b = Array::<T>::new(batch, [k, n], b_order, whole_numbers(2));
    let actual = multiply(&mut a, &mut b);
    let (a, b) = (a.values::<i64>(), b.values::<i64>());
    for (row, actual) in actual.chunks(n.max(1)).enumerate() {
        let mut sums = vec![0i64; n];
        for (&x, b_row) in a[row * k..][..k].iter().zip(b[row / m * k * n..].chunks(n)) {
            sums.iter_mut().zip(b_row).for_each(|(sum, &y)| *sum = sum.wrapping_add(x.wrapping_mul(y)));
        }
        let wrong = sums.iter().zip(actual).position(|(&sum, actual)| T::from_i64(sum).to_word() != actual.to_word());
        assert_eq!(wrong, None, "row {row} of {} {batch:?} {m}x{k}x{n} {a_order:?} {b_order:?}", T::DTYPE);
    }
}

fn check_every_order<T: Element>(batch: &[usize], sizes: [usize; 3]) {
    for (a_order, b_order) in ORDERS.into_iter().flat_map(|a| ORDERS.map(|b| (a, b))) {
        check::<T>(batch, sizes, a_order, b_order);
    }
}

#[test]
fn every_dtype_in_every_order() {
    fn sweep<T: Element>() {
        for sizes in [[1, 1, 1], [1, 70, 1], [3, 3, 3], [1, 37, 75], [75, 37, 1], [2, 150, 3], [15, 19, 67], [40, 1, 9]]
        {
            check_every_order::<T>(&[], sizes);
            check_every_order::<T>(&[2, 1, 3], sizes);
        }
    }
    let sweeps = [sweep::<f32>, sweep::<f64>, sweep::<Bool>, sweep::<i8>, sweep::<i16>, sweep::<i32>, sweep::<i64>];
    sweeps.iter().chain(&[sweep::<u8>, sweep::<u16>, sweep::<u32>, sweep::<u64>]).for_each(|sweep| sweep());
}

#[test]
fn empty_axes() {
    for sizes in [[0, 3, 4], [3, 0, 4], [3, 4, 0], [0, 0, 0], [1, 0, 1], [300, 0, 500]] {
        check_every_order::<f32>(&[2], sizes);
        check_every_order::<u8>(&[], sizes);
    }
    check_every_order::<f64>(&[2, 0], [3, 4, 5]);
}

#[test]
fn results_have_the_same_bits_in_any_chunk_order() {
    let backwards = |job: &mut MatmulJob| {
        while let chunks @ 1.. = job.next_phase().unwrap() {
            std::thread::scope(|scope| {
                for first in 0..3 {
                    let job = &*job;
                    scope.spawn(move || (first..chunks).step_by(3).rev().for_each(|at| job.run_chunk(at).unwrap()));
                }
            });
        }
    };
    for [m, k, n] in
        [[256, 256, 256], [10, 90_000, 10], [1, 900_000, 1], [1, 3000, 700], [700, 3000, 1], [99, 2500, 600]]
    {
        let mut whole = whole_numbers::<i32>(3);
        let mut a = Array::new(&[], [m, k], Rows, || whole() as f32 / 7e8);
        let mut b = Array::new(&[], [k, n], Rows, || whole() as f32 / 7e8);
        assert!(multiply(&mut a, &mut b) == multiply_with(&mut a, &mut b, backwards), "{m}x{k}x{n}");
    }
}

/// Every size of kernel, with and without a partial vector.
#[test]
fn every_edge() {
    for (m, n) in (1..=14).flat_map(|m| (1..=68).map(move |n| (m, n))) {
        check::<f32>(&[], [m, 5, n], Padded, Padded);
        check::<f64>(&[2], [m, 6, n], Columns, Columns);
        check::<i16>(&[], [m, 3, n], Rows, Rows);
        if n < 10 {
            check::<f32>(&[], [m, 131, n], Padded, Columns);
            check::<f64>(&[], [m, 67, n], Rows, Rows);
        }
    }
}

#[test]
fn products_of_many_chunks() {
    let wide = [[70, 1100, 301], [211, 530, 70], [13, 20, 9001], [3, 300, 2100], [1, 700, 1500], [1, 3, 70_001]];
    let narrow = [[10, 9000, 10], [1, 200_001, 1], [1500, 700, 1], [70, 5000, 3], [40_001, 3, 3], [30, 12_000, 20]];
    for sizes in wide.into_iter().chain(narrow) {
        for (a_order, b_order) in [(Rows, Rows), (Columns, Padded), (Padded, Columns), (Scattered, Scattered)] {
            check::<f32>(&[], sizes, a_order, b_order);
        }
        check::<f64>(&[2], sizes, Columns, Columns);
        check::<i32>(&[], sizes, Columns, Rows);
        check::<u8>(&[], sizes, Rows, Columns);
    }
}

/// A layer's products, on either side of the row counts at which the method changes.
#[test]
fn a_few_rows_against_a_larger_matrix() {
    for sizes in [[7, 259, 41], [13, 1100, 135], [32, 300, 203], [33, 1030, 140], [257, 270, 261]] {
        for (a_order, b_order) in [(Rows, Rows), (Padded, Columns), (Columns, Padded)] {
            check::<f32>(&[], sizes, a_order, b_order);
            check::<f64>(&[2], sizes, a_order, b_order);
        }
        check::<i32>(&[], sizes, Rows, Columns);
    }
}

#[test]
fn batches_of_many_chunks() {
    for (batch, sizes) in
        [([301, 7], [3, 4, 5]), ([5, 9], [20, 33, 70]), ([3, 500], [1, 40, 1]), ([2, 90], [30, 20, 1])]
    {
        check_every_order::<f32>(&batch, sizes);
    }
}

#[test]
fn nan_and_infinity_reach_only_their_own_sums() {
    for [m, k, n] in [[1, 35, 1], [5, 133, 3], [20, 9, 21], [1, 20, 70], [14, 600, 31], [70, 20, 1], [30, 600, 70]] {
        for (a_order, b_order) in [(Rows, Rows), (Rows, Columns), (Columns, Rows)] {
            let mut a = Array::new(&[], [m, k], a_order, || 0f32);
            let mut b = Array::new(&[], [k, n], b_order, || 1f32);
            a.storage[m * k - 1] = 1.0;
            b.storage[k * n - 1] = f32::INFINITY;
            for (at, actual) in multiply(&mut a, &mut b).into_iter().enumerate() {
                let expected =
                    [[0.0, f32::NAN], [1.0, f32::INFINITY]][(at / n == m - 1) as usize][(at % n == n - 1) as usize];
                assert_eq!(actual.to_string(), expected.to_string(), "element {at} of {m}x{k}x{n}");
            }
        }
    }
}

fn ones(shape: [usize; 2]) -> Array<f32> {
    Array { storage: vec![1.0], layout: Layout::at(0).broadcast_to(&shape).unwrap() }
}

#[test]
fn a_long_dot_counts_past_the_last_exact_float() {
    let length = 1 << 25;
    assert_eq!(multiply(&mut ones([1, length]), &mut ones([length, 1])), [length as f32]);
    let mut row = Array { storage: vec![1f32; length], layout: Layout::contiguous(&[1, length]) };
    let mut column = Array { storage: row.storage.clone(), layout: Layout::contiguous(&[length, 1]) };
    assert_eq!(multiply(&mut row, &mut column), [length as f32]);
}

#[test]
fn a_packed_operand_is_not_reused_by_the_next_job() {
    let (mut a, mut b) = (ones([20, 30]), Array::new(&[], [30, 40], Columns, || 1f32));
    assert_eq!(multiply(&mut a, &mut b), [30.0; 800]);
    b.storage.fill(2.0);
    assert_eq!(multiply(&mut a, &mut b), [60.0; 800]);
}

#[test]
fn a_packed_operand_is_not_trusted_after_another_job_has_had_the_thread() {
    // The first packs its `b`, and the other only its `a`.
    let [mut a, mut b] =
        [([4000, 64], Rows), ([64, 64], Columns)].map(|(shape, order)| Array::new(&[], shape, order, || 1f32));
    let [mut c, mut d] =
        [([100, 300], Columns), ([300, 32], Rows)].map(|(shape, order)| Array::new(&[], shape, order, || 3f32));
    let taking_turns = |job: &mut MatmulJob| {
        while let chunks @ 1.. = job.next_phase().unwrap() {
            assert!(chunks > 1);
            for chunk in 0..chunks {
                job.run_chunk(chunk).unwrap();
                assert!(multiply(&mut c, &mut d) == [2700.0; 3200]);
            }
        }
    };
    assert!(multiply_with(&mut a, &mut b, taking_turns).iter().all(|&sum| sum == 64.0));
}

#[test]
fn chunks_and_scratch_are_bounded_for_any_shape() {
    let lengths = [1, 3, 13, 100, 256, 5000, 1 << 20, 1 << 36];
    for [m, k, n] in lengths.into_iter().flat_map(|m| lengths.map(|k| lengths.map(|n| [m, k, n]))).flatten() {
        if [[m, k], [k, n], [m, n]].iter().any(|shape| belay_core::checked_size(shape).is_err()) {
            continue;
        }
        for (dtype, flips) in [DType::F32, DType::F64, DType::U8].into_iter().flat_map(|d| [0, 1, 2, 3].map(|f| (d, f)))
        {
            let view = |[rows, columns]: [usize; 2], flipped: bool| {
                let columns_first = Layout::contiguous(&[columns, rows]).permuted(&[1, 0]);
                let layout = if flipped { columns_first } else { Layout::contiguous(&[rows, columns]) };
                View { base: std::ptr::null_mut(), dtype, layout }
            };
            let (a, b, output) = (view([m, k], flips & 1 > 0), view([k, n], flips & 2 > 0), view([m, n], false));
            let work = Work::new(&a, &b, &output, Isa::current()).unwrap();
            let (plan, name) = (&work.plan, format!("{dtype} {m}x{k}x{n} {flips}"));
            assert!(plan.rows.length * plan.depth.length * plan.columns.length <= 1 << 25, "{name}");
            assert!(plan.rows.length * plan.columns.length <= 1 << 21, "{name}");
            assert!(plan.scratch_bytes() <= 1 << 20, "{name}");
            assert!((plan.slices - 1) * work.output_bytes() <= 2 << 20, "{name}");
            assert!(m.min(k).min(n) < 256 || plan.chunks_per_slice() * plan.slices >= 5, "{name}");
        }
    }
}

#[test]
fn half_floats_are_refused() {
    let [mut a, mut b] = [(); 2].map(|()| Array::new(&[], [2, 2], Rows, F16::default));
    multiply_with(&mut a, &mut b, |job| assert_eq!(run_to_end(job).unwrap_err().kind(), ErrorKind::DType));
}
