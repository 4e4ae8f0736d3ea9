// Reduces an expression's values. Needs Expr, Reducer, Output, KEPT_RANK, REDUCED_RANK, WIDTH and CELLS.
//
// A thread's pack lies across CELLS results if that is WIDTH, and otherwise along the reduced axes. Each result's
// values are spread, a span at a time, over the threads of one group for each slice.
#include "reducers.cuh"

constexpr int ARRAYS = Expr::INPUTS > 0 ? Expr::INPUTS : 1;
constexpr int RUN = WIDTH / CELLS;

struct Parameters {
    void *arrays[ARRAYS];
    Scalar constants[Expr::CONSTANTS];
    Walk<KEPT_RANK, ARRAYS> kept;
    Walk<REDUCED_RANK, ARRAYS> reduced;
    Groups groups;
    // The results, in packs.
    Divisor cells;
    u64 length, span, slices;
    f64 divisor;
    // With several slices it is a Reducer for each result of each, left for `merge`.
    void *output;
};

KERNEL(reduce) {
    FOR_BLOCKS(block, p.groups.blocks()) {
        const u64 group = p.groups.number(block), slice = p.cells.divide(group);
        const u64 cell = (group - slice * p.cells.value) * CELLS, length = group < p.groups.count ? p.length : 0;
        i64 starts[ARRAYS] = {};
        p.kept.advance(cell, starts);
        Reducer partials[CELLS];
        UNROLL for (Reducer &reducer : partials) reducer = Reducer::empty();

        const u64 step = p.slices * p.groups.size() * p.span;
        ROLLED for (u64 first = (slice * p.groups.size() + p.groups.rank()) * p.span; first < length; first += step) {
            ROLLED for (u64 position = first; position < min(first + p.span, length); position += RUN) {
                i64 offsets[ARRAYS];
                UNROLL for (int array = 0; array < ARRAYS; array++) offsets[array] = starts[array];
                p.reduced.advance(position, offsets);
                const u32 count = CELLS > 1 ? CELLS : count_from<WIDTH>(position, length);
                const auto &strides = CELLS > 1 ? p.kept.axes[0].strides : p.reduced.axes[0].strides;
                bool has_failed;
                const auto values = Expr::evaluate(p.arrays, offsets, strides, p.constants, 0, count, has_failed);
                UNROLL for (u32 at = 0; at < WIDTH; at++) {
                    if (at < count) partials[at % CELLS].absorb(values.at[at], position + at / CELLS);
                }
            }
        }

        if constexpr (CELLS == 1) partials[0] = p.groups.all_reduce(partials[0]);
        if (group >= p.groups.count || p.groups.rank() > 0) continue;
        UNROLL for (int at = 0; at < CELLS; at++) {
            if (p.slices > 1) static_cast<Reducer *>(p.output)[group * CELLS + at] = partials[at];
            else static_cast<Output *>(p.output)[cell + at] = cast<Output>(partials[at].finish(p.divisor));
        }
    }
}
