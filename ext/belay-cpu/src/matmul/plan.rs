//! Chooses how to multiply and how to cut the work. Both follow from the shapes, the steps and the kernels alone, so
//! the order of the additions never depends on threads.

use std::ops::Range;

use super::kernels::{Family, Kernels};
use super::matrix::{Matrix, Product};
use super::problem::Problem;
use crate::simd::LINE;

/// Estimated cycles in a chunk. Between these bounds a product gets [`CHUNKS_WANTED`].
const CHUNK_CYCLES: Range<f64> = 40e3..800e3;
const CHUNKS_WANTED: usize = 64;
/// Work that a second thread could not speed up.
const UNDIVIDED_CYCLES: f64 = 80e3;
/// Merging the slices' sums is not shared between threads, so it has to be short.
const MAX_PARTIAL_BYTES: usize = 2 << 20;
/// An operand that spans no more than this is in the nearest caches whatever its steps.
const COMPACT_BYTES: usize = 48 << 10;
/// Prefetchers start afresh at each page, so longer runs of memory gain nothing.
const PAGE: usize = 4096;
/// Up to this many rows, packing a `b` that is in cache costs more than it saves.
const UNPACKED_ROWS: usize = 256;
/// Up to this many rows, transposing `b` costs more than the sums across lanes that end dots.
const DOTTED_ROWS: usize = 32;
/// The least of each row of `b` that is worth fetching from memory.
const SHORTEST_RUN: usize = 512;
/// The rows of `a` that are packed at a time: a multiple of every kernel's rows and lanes.
pub const PACKED_ROWS: usize = 48;

/// An axis cut into `count` pieces of `length`, the last of which may be shorter.
#[derive(Clone, Copy, Debug)]
pub struct Cut {
    total: usize,
    pub length: usize,
    pub count: usize,
}

impl Cut {
    /// Even pieces of about `limit` or less, in multiples of `unit`.
    fn new(total: usize, limit: usize, unit: usize) -> Self {
        if total <= limit.max(unit) {
            return Self { total, length: total.max(1), count: 1 };
        }
        let length = total.div_ceil(total.div_ceil((limit / unit).max(1) * unit)).next_multiple_of(unit);
        Self { total, length, count: total.div_ceil(length) }
    }

    /// Takes the lowest digit from a chunk's number, and returns the piece that it names.
    pub fn take(&self, chunk: &mut usize) -> Range<usize> {
        let start = *chunk % self.count * self.length;
        *chunk /= self.count;
        start..self.total.min(start + self.length)
    }
}

/// How a chunk does its work.
pub struct Method {
    pub family: &'static Family,
    /// Whether the kernels' vectors run along `k` instead of along the rows of `b`.
    pub dots: bool,
    /// Whether all of `a` stays in cache while `b`, the largest of the three matrices, goes by a panel at a time.
    pub is_flat: bool,
    /// The most of `k` that one call of a kernel covers.
    pub stretch: usize,
    /// The bytes in one packed row of `a`, or column of `b` for dots.
    pub packed_line: usize,
    /// The space for each packed operand, or 0 for one that is read where it lies.
    pub packed_a_bytes: usize,
    pub packed_b_bytes: usize,
}

pub struct Plan {
    pub method: Method,
    pub items: Cut,
    pub rows: Cut,
    pub columns: Cut,
    pub depth: Cut,
    /// How many pieces of `depth` run side by side.
    pub slices: usize,
}

impl Plan {
    pub fn new(problem: &Problem, kernels: &'static Kernels) -> Self {
        let Product { b, m, k, n, .. } = problem.first;
        let (method, mut columns) = choose_method(&problem.first, kernels);
        let cycles = Cycles::new(&problem.first, kernels, &method);
        let item_cycles = cycles.of(m, k, n);
        let total = item_cycles * problem.items as f64;
        let target = match total {
            ..UNDIVIDED_CYCLES => f64::INFINITY,
            _ => (total / CHUNKS_WANTED as f64).clamp(CHUNK_CYCLES.start, CHUNK_CYCLES.end),
        };
        let fitting = |cycles: f64| (target / cycles) as usize;

        if method.is_flat {
            // Threads that shared out the rows would each read, and pack, the whole of `b`.
            let (width, bytes) = (method.family.columns, kernels.element_bytes);
            let least = if b.column_step == bytes as isize { SHORTEST_RUN / bytes } else { 0 };
            let limit = fitting(cycles.of(m, k, width)).saturating_mul(width).max(least);
            columns = Cut::new(n, limit.min(columns.length), width);
        }
        let row_limit = fitting(cycles.of_row(method.stretch, columns.length));
        let row_unit =
            if method.packed_a_bytes > 0 && row_limit >= PACKED_ROWS { PACKED_ROWS } else { method.family.rows };
        let rows = Cut::new(m, if has_few_rows(m, kernels) { m } else { row_limit }, row_unit);
        let (stretch, stretch_cycles) = (method.stretch, cycles.of(m, method.stretch, columns.length));
        let depth = Cut::new(k, fitting(stretch_cycles).saturating_mul(stretch), stretch);
        let items = Cut::new(problem.items, fitting(cycles.of(rows.length, depth.length, columns.length)), 1);
        let mut plan = Self { method, items, rows, columns, depth, slices: 1 };
        if depth.count == 1 {
            return plan;
        }

        let spare_bytes = MAX_PARTIAL_BYTES.min((total / 16.0) as usize);
        let affordable = 1 + spare_bytes / (problem.output_size() * kernels.element_bytes).max(1);
        let slices = affordable.min((4 * CHUNKS_WANTED).div_ceil(plan.chunks_per_slice()));
        if slices < depth.count && rows.count == 1 {
            // Fewer rounds are worth longer chunks.
            let longest = (CHUNK_CYCLES.end / stretch_cycles) as usize * stretch;
            plan.depth = Cut::new(k, longest.min(k.div_ceil(slices).next_multiple_of(stretch)), stretch);
        }
        plan.slices = Cut::new(plan.depth.count, slices, 1).length;
        plan
    }

    pub fn chunks_per_slice(&self) -> usize {
        self.items.count * self.rows.count * self.columns.count
    }

    pub fn scratch_bytes(&self) -> usize {
        self.method.packed_a_bytes + self.method.packed_b_bytes
    }
}

/// Whether `b` is used so few times that reading it is most of the work.
fn has_few_rows(m: usize, kernels: &Kernels) -> bool {
    m <= 2 * kernels.tiles.rows
}

/// The method, and the blocks of columns whose part of `b` stays in the second cache.
fn choose_method(product: &Product, kernels: &'static Kernels) -> (Method, Cut) {
    let &Product { a, b, m, k, n, .. } = product;
    let (bytes, lanes) = (kernels.element_bytes, kernels.lanes);
    let adjacent = |step: isize| step == bytes as isize;
    let spread = |step: isize| step.unsigned_abs().saturating_mul(k) > COMPACT_BYTES;
    let few_rows = has_few_rows(m, kernels);

    // Dots end in a sum across lanes, so they need a long `k`. They win where tiles would have empty lanes, or would
    // transpose a `b` that is hardly used.
    let hardly_used = m <= DOTTED_ROWS && k >= 16 * lanes && kernels.dots.columns > 1;
    let dots = match (adjacent(a.column_step), adjacent(b.row_step)) {
        (along_a, _) if n == 1 => k >= lanes && (along_a || m == 1),
        _ if k < 8 * lanes => false,
        (along_a, true) => few_rows || (along_a && (n < lanes || hardly_used)),
        (along_a, false) => along_a && !few_rows && n <= lanes / 2,
    };
    let family = if dots { &kernels.dots } else { &kernels.tiles };
    let mut block = kernels.block_bytes / bytes;
    if reading_cycles(b, bytes) > 4.0 {
        block /= 8;
    }

    let may_be_flat = !few_rows && m <= k.min(n) && m.saturating_mul(k) <= block;
    let (pack_a, pack_b, longest, is_flat);
    if dots {
        (pack_a, pack_b) = (!adjacent(a.column_step), !adjacent(b.row_step));
        is_flat = may_be_flat && !pack_a;
        longest = match is_flat {
            true => 2048 / bytes,
            false if n == 1 && !pack_a => 8192,
            false => 2048,
        };
    } else {
        let far = |step: isize, line: usize| step.unsigned_abs() > line && spread(step);
        let needs_padding = !kernels.has_masks && n % lanes != 0;
        let b_is_far = far(b.row_step, family.columns * bytes);
        pack_a = !few_rows && far(a.column_step, 2 * LINE);
        is_flat = may_be_flat && !pack_a;
        // Rows that are whole pages apart compete for the same few cache sets.
        let b_step = b.row_step.unsigned_abs();
        let b_is_cached = b_step.saturating_mul(k) <= 2 * kernels.block_bytes && b_step % PAGE != 0;
        let repays_packing = b_is_far && !few_rows && (m > UNPACKED_ROWS || !b_is_cached);
        pack_b = !adjacent(b.column_step) || needs_padding || repays_packing;
        // With few rows, `b` streams from memory, and the prefetcher can follow only so many of its rows at once.
        let streams = few_rows && b_is_far && b.row_step.abs() > b.column_step.abs();
        if streams && k >= 256 {
            block = block.min(16 * PAGE / bytes);
        }
        let width = if is_flat { family.columns } else { n.max(1) };
        longest = if streams { 16 } else { (block / width).clamp(kernels.stretch, 1024) };
    }
    let stretch = Cut::new(k, longest, lanes).length;
    let columns = Cut::new(n, block / stretch.max(16), family.columns);

    // An odd number of cache lines keeps packed rows out of each other's cache sets.
    let packed_line = ((stretch * bytes).div_ceil(LINE) | 1) * LINE;
    let packed_a_bytes = if pack_a { m.min(PACKED_ROWS) * packed_line } else { 0 };
    let packed_b_bytes = match (pack_b, dots) {
        (false, _) => 0,
        (true, true) => columns.length * packed_line,
        (true, false) => columns.length.next_multiple_of(family.columns) * stretch * bytes,
    };
    (Method { family, dots, is_flat, stretch, packed_line, packed_a_bytes, packed_b_bytes }, columns)
}

/// The cycles that one element takes to come from memory: those between it and its nearest neighbour come too.
fn reading_cycles(matrix: Matrix, bytes: usize) -> f64 {
    let step = matrix.row_step.unsigned_abs().min(matrix.column_step.unsigned_abs());
    if step == bytes { bytes as f64 / 4.0 } else { (step.min(LINE) as f64 / 4.0).max(2.0) }
}

/// A rough model of a block's time, as cycles for each element of `a`, `b` and `c` and for each multiplication.
struct Cycles {
    a: f64,
    b: f64,
    c: f64,
    multiplication: f64,
    /// Columns are computed in multiples of this.
    lanes: usize,
}

impl Cycles {
    fn new(product: &Product, kernels: &Kernels, method: &Method) -> Self {
        let bytes = kernels.element_bytes;
        // The step across a single row or column says nothing about where its elements are.
        let reading = |lines: usize, matrix: Matrix| {
            reading_cycles(if lines == 1 { Matrix { row_step: matrix.column_step, ..matrix } } else { matrix }, bytes)
        };
        Self {
            a: if method.is_flat { 0.0 } else { reading(product.m, product.a) },
            b: reading(product.n, product.b.transposed()),
            c: bytes as f64 / 2.0,
            multiplication: kernels.cycles / kernels.lanes as f64,
            lanes: if method.dots { 1 } else { kernels.lanes },
        }
    }

    fn of_row(&self, k: usize, n: usize) -> f64 {
        let computed = (n + self.lanes - 1) & !(self.lanes - 1);
        k as f64 * (self.a + computed as f64 * self.multiplication) + n as f64 * self.c + 4.0
    }

    fn of(&self, m: usize, k: usize, n: usize) -> f64 {
        m as f64 * self.of_row(k, n) + k as f64 * n as f64 * self.b + 30.0
    }
}
