use belay_core::{DType, Element, ErrorKind, Expr, Job, Layout, Op, Reduction, Result, Scalar, with_element};

use super::ReduceJob;
use crate::map::testing::*;
use crate::testing::{Array, Dice, run_scrambled, word_of};

const SMALL: &[&[usize]] = &[
    &[],
    &[1],
    &[31],
    &[3001],
    &[700, 3],
    &[3, 700],
    &[67, 131],
    &[9, 1, 70],
    &[5, 300, 2],
    &[4, 5, 17, 6],
    &[2, 2100],
];
const LARGE: &[&[usize]] = &[&[300_007], &[100_003, 3], &[2, 150_001], &[140, 2200], &[3, 1400, 100]];

#[derive(Clone)]
struct Case<'a> {
    reduction: Reduction,
    shape: &'a [usize],
    reduced: Vec<bool>,
    divisor: Option<f64>,
}

impl<'a> Case<'a> {
    /// Bit `n` of `axes` says whether axis `n` is reduced.
    fn new(reduction: Reduction, shape: &'a [usize], axes: usize) -> Self {
        Self { reduction, shape, reduced: (0..shape.len()).map(|axis| axes >> axis & 1 == 1).collect(), divisor: None }
    }

    fn axes(&self, reduced: bool) -> impl Iterator<Item = usize> {
        (0..self.shape.len()).filter(move |&axis| self.reduced[axis] == reduced)
    }

    fn job(&self, expr: &Expr, inputs: &[Array], dtype: DType) -> (ReduceJob, Array) {
        let kept: Vec<_> = self.axes(false).map(|axis| self.shape[axis]).collect();
        let output = Array::from_words(dtype, Layout { offset: 3, ..Layout::contiguous(&kept) }, |_| 7);
        let (inputs, view) = (views(inputs), output.view.clone());
        // SAFETY: the callers keep the arrays until the job has run.
        (
            unsafe { ReduceJob::new(self.reduction, expr, &inputs, self.shape, &self.reduced, self.divisor, view) },
            output,
        )
    }

    fn run_as(&self, expr: &Expr, inputs: &[Array], dtype: DType) -> Result<Vec<Scalar>> {
        let (mut job, output) = self.job(expr, inputs, dtype);
        run_scrambled(&mut job)?;
        let (storage, words) = (output.whole_storage(), output.words());
        assert!(storage[..3].iter().chain(&storage[3 + words.len()..]).all(|&word| word == 7));
        Ok(words)
    }

    fn run(&self, input: &Array) -> Vec<Scalar> {
        let locates = matches!(self.reduction, Reduction::ArgMin | Reduction::ArgMax);
        let dtype = if locates { DType::I64 } else { input.view.dtype };
        self.run_as(&identity(input.view.dtype), std::slice::from_ref(input), dtype).unwrap()
    }

    /// Applies `reduce` to each output's values.
    fn reference(&self, words: &[Scalar], reduce: impl Fn(&[Scalar]) -> Scalar) -> Vec<Scalar> {
        let order: Vec<_> = self.axes(false).chain(self.axes(true)).collect();
        let sorted: Vec<_> = Layout::contiguous(self.shape).permuted(&order).offsets().map(|at| words[at]).collect();
        sorted.chunks(self.axes(true).map(|axis| self.shape[axis]).product()).map(reduce).collect()
    }
}

fn cases<'a>(reduction: Reduction, shapes: &'a [&'a [usize]]) -> impl Iterator<Item = Case<'a>> {
    shapes.iter().flat_map(move |shape| (0..1 << shape.len()).map(move |axes| Case::new(reduction, shape, axes)))
}

fn number(word: Scalar, dtype: DType) -> f64 {
    with_element!(dtype, T => T::from_word(word).cast())
}

fn repeated(value: f64, dtype: DType, shape: &[usize]) -> Array {
    Array::from_words(dtype, Layout::at(0).broadcast_to(shape).unwrap(), |_| word_of(value, dtype))
}

#[test]
fn integer_sums_and_products_wrap() {
    let dice = &mut Dice(1);
    for case in [SMALL, LARGE].into_iter().flat_map(|shapes| cases(Reduction::Sum, shapes)) {
        let input = Array::from_words(DType::I64, dice.awkward_layout(case.shape, true), |_| dice.word() as Scalar | 1);
        let (words, context) = (input.words(), (&input.view.layout, case.reduced.clone()));
        let sums =
            case.reference(&words, |values| values.iter().fold(0, |a, &b| u64::from_word(b).wrapping_add(a)).to_word());
        assert_same(&case.run(&input), &sums, &context);
        let products =
            case.reference(&words, |values| values.iter().fold(1, |a, &b| u64::from_word(b).wrapping_mul(a)).to_word());
        assert_same(&Case { reduction: Reduction::Prod, ..case }.run(&input), &products, &context);
    }
}

#[test]
fn float_sums_means_and_products_are_exact_where_they_can_be() {
    let dice = &mut Dice(2);
    let dtypes = [DType::F16, DType::BF16, DType::F32, DType::F64];
    for (mut case, dtype) in cases(Reduction::Sum, SMALL).zip(dtypes.into_iter().cycle()) {
        let wide = dtype.widened();
        let layout = dice.awkward_layout(case.shape, false);
        let inputs = [Array::from_words(wide, layout, |_| word_of(dice.pick(&[1.0, 2.0, 0.5, -1.0]), wide))];
        for (reduction, divisor) in [(Reduction::Sum, None), (Reduction::Sum, Some(7.0)), (Reduction::Prod, None)] {
            (case.reduction, case.divisor) = (reduction, divisor);
            let expected = case.reference(&inputs[0].words(), |words| {
                let values = words.iter().map(|&word| number(word, wide));
                let total: f64 = if reduction == Reduction::Sum { values.sum() } else { values.product() };
                word_of(total / divisor.unwrap_or(1.0), dtype)
            });
            assert_same(&case.run_as(&identity(wide), &inputs, dtype).unwrap(), &expected, (case.shape, &case.reduced));
        }
    }
}

#[test]
fn bools_are_counted() {
    let dice = &mut Dice(3);
    let mut expr = identity(DType::Bool);
    expr.cast(0, DType::I64);
    for case in [SMALL, LARGE].into_iter().flat_map(|shapes| cases(Reduction::Sum, shapes)) {
        let inputs = [Array::random(dice, DType::Bool, case.shape, true)];
        let expected = case.reference(&inputs[0].words(), |values| values.iter().sum());
        assert_same(&case.run_as(&expr, &inputs, DType::I64).unwrap(), &expected, (case.shape, &case.reduced));
    }
    let all_set = [repeated(1.0, DType::Bool, &[1 << 20])];
    assert_eq!(Case::new(Reduction::Sum, &[1 << 20], 1).run_as(&expr, &all_set, DType::I64), Ok(vec![1 << 20]));
}

/// The position of the first NaN, or else of the first extreme.
fn first_extreme(words: &[Scalar], dtype: DType, least: bool) -> usize {
    with_element!(dtype, T => {
        let key = |at: usize| {
            let value = T::from_word(words[at]);
            (value.cast::<f64>(), if dtype == DType::U64 { words[at] as i128 } else { value.cast::<i64>() as i128 })
        };
        let first_nan = (0..words.len()).find(|&at| key(at).0.is_nan());
        let beats = |at, best| if least { key(at) < key(best) } else { key(at) > key(best) };
        first_nan.unwrap_or_else(|| (0..words.len()).fold(0, |best, at| if beats(at, best) { at } else { best }))
    })
}

fn check_extremes(mut case: Case, input: &Array) {
    let (dtype, words) = (input.view.dtype, input.words());
    // Zeros of either sign count as one value, and so do all NaNs.
    let plain = |word: Scalar| match number(word, dtype) {
        0.0 => 0,
        value if value.is_nan() => 1,
        _ => word,
    };
    for (least, value, position) in
        [(true, Reduction::Min, Reduction::ArgMin), (false, Reduction::Max, Reduction::ArgMax)]
    {
        let context = (value, &input.view, case.reduced.clone());
        case.reduction = position;
        assert_same(
            &case.run(input),
            &case.reference(&words, |words| first_extreme(words, dtype, least) as Scalar),
            &context,
        );
        case.reduction = value;
        let expected = case.reference(&words, |words| plain(words[first_extreme(words, dtype, least)]));
        assert_same(&case.run(input).into_iter().map(plain).collect::<Vec<_>>(), &expected, &context);
    }
}

#[test]
fn extremes_are_the_first_and_nan_wins() {
    let dice = &mut Dice(4);
    for dtype in DType::REAL.into_iter().filter(|dtype| dtype.widened() == *dtype) {
        for case in cases(Reduction::Max, SMALL) {
            let input = Array::random(dice, dtype, case.shape, true);
            check_extremes(case, &input);
        }
        for value in [f64::NEG_INFINITY, f64::INFINITY] {
            check_extremes(Case::new(Reduction::Max, &[140_000], 1), &repeated(value, dtype, &[140_000]));
        }
    }
    for case in [SMALL, LARGE].into_iter().flat_map(|shapes| cases(Reduction::Max, shapes)) {
        let input = Array::from_words(DType::F32, dice.awkward_layout(case.shape, false), |_| {
            word_of(dice.below(90_000) as f64, DType::F32)
        });
        check_extremes(case, &input);
    }
}

#[test]
fn the_bits_depend_on_neither_strides_nor_fusion() {
    let dice = &mut Dice(5);
    // The chain is heavy enough for its cells to be folded in several slices.
    let mut expr = identity(DType::F64);
    let (sine, one) = (expr.apply(Op::Sin, &[0]), expr.constant(word_of(1.0, DType::F64), DType::F64));
    let growth = expr.apply(Op::Exp, &[sine]);
    expr.apply(Op::Multiply, &[growth, one]);
    // A product shows a change of order in its last bits, which a compensated sum would hide.
    for case in [SMALL, LARGE].into_iter().flat_map(|shapes| cases(Reduction::Prod, shapes)) {
        let layout = dice.awkward_layout(case.shape, true);
        let inputs =
            [Array::from_words(DType::F64, layout, |_| word_of(dice.word() as i64 as f64 * 1e-22, DType::F64))];
        let values = evaluate(&expr, &inputs, case.shape.iter().product()).unwrap();
        let unfused = case.run(&Array::contiguous(DType::F64, case.shape, |at| *values.get(at).unwrap_or(&0)));
        assert_same(&case.run_as(&expr, &inputs, DType::F64).unwrap(), &unfused, (&inputs[0].view, &case.reduced));
    }
}

/// The same values, with a step that no code is generated for.
fn interpreted(expr: &Expr) -> Expr {
    let (mut expr, root) = (expr.clone(), expr.root());
    let position = expr.position();
    expr.select(position, root, root);
    expr
}

#[test]
fn generated_code_gives_the_bits_of_the_interpreter() {
    use Reduction::{Max, Min, Prod, Sum};
    let (dice, mut generated) = (&mut Dice(7), 0);
    let more: &[&[usize]] = &[&[300, 10, 32], &[21, 5, 67], &[700, 13], &[131_081], &[1311, 200]];
    for mut case in [LARGE, &[&[2_100_003]]].into_iter().chain([more; 8]).flat_map(|shapes| cases(Sum, shapes)) {
        // Values near 1 keep a product finite, and it shows a change of order in its last bits.
        for (reduction, is_tame) in [(Prod, true), (Sum, dice.below(2) == 0), (dice.pick(&[Min, Max]), false)] {
            let dtype = dice.pick(&[DType::F32, DType::F64]);
            let inputs = [0; 2].map(|_| {
                Array::from_words(dtype, dice.awkward_layout(case.shape, true), |_| match is_tame {
                    true => word_of(1.0 + dice.word() as i64 as f64 * 1e-22, dtype),
                    false if dice.below(200) > 0 => word_of(dice.pick(&[0.0, -0.0, 0.1, -1e9]), dtype),
                    false => dice.element(dtype),
                })
            });
            let mut expr = identity(dtype);
            if !is_tame {
                expr = random_float_expr(dice, &inputs, 3, dtype);
            } else if dice.below(3) > 0 {
                let divisor = expr.input(1, dtype);
                expr.apply(Op::Divide, &[0, divisor]);
            }
            (case.reduction, case.divisor) = (reduction, None);
            generated += case.job(&expr, &inputs, dtype).0.is_generated() as usize;
            let [actual, expected] = [&expr, &interpreted(&expr)].map(|it| case.run_as(it, &inputs, dtype).unwrap());
            assert_same(&actual, &expected, (reduction, &expr, views(&inputs), &case.reduced));
        }
    }
    assert!(generated > 200 || !generates_everything(), "{generated}");
}

/// Shapes whose sums have bundles: of rows, of columns, and with turns left over.
const BUNDLED: &[&[usize]] = &[
    &[4099],
    &[67, 131],
    &[300, 37],
    &[2, 131_072 + 8],
    &[131_072 + 4],
    &[40, 2049],
    &[40, 10, 32],
    &[3, 2500],
    &[7, 2100],
    &[1311, 200],
    &[300_007],
];

#[test]
fn bundled_sums_are_accurate_and_depend_on_neither_strides_nor_fusion() {
    let dice = &mut Dice(8);
    for (dtype, epsilon) in [(DType::F32, f32::EPSILON as f64), (DType::F64, f64::EPSILON)] {
        // The second is heavy enough for its cells to be folded in several slices.
        let mut heavy = identity(dtype);
        let sine = heavy.apply(Op::Sin, &[0]);
        heavy.apply(Op::Tan, &[sine]);
        for (case, expr) in
            cases(Reduction::Sum, BUNDLED).flat_map(|it| [(it.clone(), identity(dtype)), (it, heavy.clone())])
        {
            // Terms that cancel leave a sum in which a change of order shows.
            let layout = dice.awkward_layout(case.shape, true);
            let inputs = [Array::from_words(dtype, layout, |_| word_of(dice.word() as i64 as f64 * 1e-19, dtype))];
            let values = evaluate(&expr, &inputs, case.shape.iter().product()).unwrap();
            let sums = case.run(&Array::contiguous(dtype, case.shape, |at| *values.get(at).unwrap_or(&0)));
            for expr in [&expr, &interpreted(&expr)] {
                assert_same(&case.run_as(expr, &inputs, dtype).unwrap(), &sums, (&inputs[0].view, &case.reduced));
            }
            let fixed = |word: &Scalar| (number(*word, dtype) * 2f64.powi(90)) as i128;
            let as_word = |sum: i128| (sum as f64).to_word();
            let exact = case.reference(&values, |words| as_word(words.iter().map(fixed).sum()));
            let sizes = case.reference(&values, |words| as_word(words.iter().map(|it| fixed(it).abs()).sum()));
            for ((sum, exact), size) in sums.iter().zip(exact).zip(sizes) {
                assert!((fixed(sum) as f64 - f64::from_word(exact)).abs() <= 2.0 * epsilon * f64::from_word(size));
            }
        }
    }
}

#[test]
fn a_float64_sum_keeps_what_large_terms_would_round_away() {
    let (shape, expr) = ([27_000], identity(DType::F64));
    let inputs = [Array::contiguous(DType::F64, &shape, |at| word_of([1e16, 1.0, -1e16][at % 3], DType::F64))];
    for expr in [&expr, &interpreted(&expr)] {
        let sums = Case::new(Reduction::Sum, &shape, 1).run_as(expr, &inputs, DType::F64).unwrap();
        assert_eq!(sums, [word_of(9000.0, DType::F64)]);
    }
}

#[test]
fn a_mean_of_equal_values_is_that_value_though_its_bundles_overflow() {
    for mut case in cases(Reduction::Sum, BUNDLED) {
        case.divisor = Some(case.axes(true).map(|axis| case.shape[axis] as f64).product());
        for value in [0.1, 0.7, 1e-44, f32::MAX as f64, f64::NEG_INFINITY] {
            let (word, expr) = (word_of(value, DType::F32), identity(DType::F32));
            let inputs = [Array::contiguous(DType::F32, case.shape, |_| word)];
            for expr in [&expr, &interpreted(&expr)] {
                let means = case.run_as(expr, &inputs, DType::F32).unwrap();
                assert!(means.iter().all(|&mean| mean == word), "{value} {:?} {:?}", case.shape, case.reduced);
            }
        }
    }
}

#[test]
fn an_overflowing_bundle_changes_no_other_sum() {
    let (dice, shape) = (&mut Dice(9), [8, 1000]);
    for (dtype, most) in [(DType::F32, f32::MAX as f64), (DType::F64, f64::MAX)] {
        let case = Case::new(Reduction::Sum, &shape, 1);
        let mut words: Vec<_> = (0..8000).map(|_| word_of(dice.word() as i64 as f64 * 1e-19, dtype)).collect();
        let sums = |words: &[Scalar]| case.run(&Array::contiguous(dtype, &shape, |at| *words.get(at).unwrap_or(&0)));
        let mut expected = sums(&words);
        for (row, sign) in [0.0, 0.0, 0.0, -1.0, 1.0, 1.0, 0.0, 0.0].into_iter().enumerate() {
            words[row * shape[1] + 5] = word_of(sign * most, dtype);
        }
        expected[5] = word_of(most, dtype);
        assert_same(&sums(&words), &expected, dtype);
    }
}

#[test]
fn columns_of_rows_with_gaps_reduce_as_those_of_a_dense_copy() {
    let dice = &mut Dice(6);
    for (rows, step, width) in [(3, 1, 600), (4, 1, 2048), (139, 1, 4099), (139, -1, 700), (70, 2, 257)] {
        let first = if step < 0 { 2 * rows - 1 } else { 0 };
        let layout = Layout::contiguous(&[2 * rows, width + 5]).sliced(0, first, rows, step).sliced(1, 2, width, 1);
        let input = Array::from_words(DType::F64, layout, |_| word_of(1.0 + dice.below(999) as f64 / 7e3, DType::F64));
        let (shape, words) = ([rows, width], input.words());
        let dense = Array::contiguous(DType::F64, &shape, |at| *words.get(at).unwrap_or(&0));
        let product = Case::new(Reduction::Prod, &shape, 1);
        assert_same(&product.run(&input), &product.run(&dense), shape);
        let sum = Case::new(Reduction::Sum, &shape, 1);
        assert_same(&sum.run(&input), &sum.run(&dense), shape);
        check_extremes(product, &input);
    }
}

#[test]
fn long_sums_do_not_drift() {
    let shape = [(1 << 24) + 8, 2];
    let sums = Case::new(Reduction::Sum, &shape, 1).run(&repeated(1.0, DType::F32, &shape));
    assert_eq!(sums, [word_of(16_777_224.0, DType::F32); 2]);
    for (dtype, tenth) in [(DType::F32, 0.1f32 as f64), (DType::F64, 0.1)] {
        let sum = Case::new(Reduction::Sum, &[30_000_000], 1).run(&repeated(0.1, dtype, &[30_000_000]));
        assert_eq!(sum, [word_of(tenth * 3e7, dtype)]);
    }
    let overflow = Case::new(Reduction::Sum, &[100], 1).run(&repeated(f64::MAX, DType::F64, &[100]));
    assert_eq!(overflow, [word_of(f64::INFINITY, DType::F64)]);
}

#[test]
fn totals_carry_over_from_wave_to_wave() {
    let shape = [20_000, 2100];
    let input =
        Array::from_words(DType::I64, Layout::contiguous(&[2100]).broadcast_to(&shape).unwrap(), |at| at as Scalar);
    let expected: Vec<_> = (0..2100).map(|column| column * 20_000).collect();
    assert_same(&Case::new(Reduction::Sum, &shape, 1).run(&input), &expected, ());
}

#[test]
fn positions_pass_two_to_the_31() {
    let shape = [(1 << 15) + 1, 1 << 16];
    let column = Layout::contiguous(&[shape[0], 1]).broadcast_to(&shape).unwrap();
    let input = Array::from_words(DType::U8, column, |at| (at == 1 << 15) as Scalar);
    assert_eq!(Case::new(Reduction::ArgMax, &shape, 3).run(&input), [1 << 31]);
}

#[test]
fn scratch_is_bounded_for_any_size() {
    let shape = [1 << 40, 4096];
    let inputs = [repeated(1.0, DType::F32, &shape)];
    let (mut job, _output) = Case::new(Reduction::Sum, &shape, 1).job(&identity(DType::F32), &inputs, DType::F32);
    assert!((1..=2048).contains(&job.next_phase().unwrap()));
}

#[test]
fn empty_reductions_give_the_identity() {
    use {DType::*, Reduction::*};
    for (reduction, dtype, value) in [(Sum, F32, 0.0), (Prod, I64, 1.0), (Min, Bool, 1.0), (Max, Bool, 0.0)] {
        let input = repeated(5.0, dtype, &[0, 2]);
        assert_eq!(Case::new(reduction, &[0, 2], 1).run(&input), [word_of(value, dtype); 2]);
        assert_eq!(Case::new(reduction, &[0, 2], 2).run(&input), []);
    }
    let mean = Case { divisor: Some(0.0), ..Case::new(Sum, &[0], 1) }.run(&repeated(5.0, F64, &[0]));
    assert!(number(mean[0], F64).is_nan());
}

#[test]
fn an_error_in_the_expression_ends_the_job() {
    let mut expr = identity(DType::I64);
    expr.apply(Op::Reciprocal, &[0]);
    let inputs = [Array::contiguous(DType::I64, &[9000], |at| (at != 8999) as Scalar)];
    let error = Case::new(Reduction::Sum, &[9000], 1).run_as(&expr, &inputs, DType::I64).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::ZeroDivision);
}
