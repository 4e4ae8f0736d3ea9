// Folds a formula's values. Needs Formula, Fold, Output, KEPT_RANK, FOLDED_RANK, WIDTH and CELLS.
//
// A thread's pack lies across CELLS results if that is WIDTH, and otherwise along the folded axes. Each result's
// values are dealt, a group at a time, to the members of one team for each slice.
#include "folds.cuh"

constexpr int ARRAYS = Formula::INPUTS > 0 ? Formula::INPUTS : 1;
constexpr int RUN = WIDTH / CELLS;

struct Parameters {
    void *arrays[ARRAYS];
    Scalar constants[Formula::CONSTANTS];
    Walk<KEPT_RANK, ARRAYS> kept;
    Walk<FOLDED_RANK, ARRAYS> folded;
    Teams teams;
    // The results, in packs.
    Divisor cells;
    u64 length, group, slices;
    f64 divisor;
    // With several slices it is a Fold for each result of each, left for `merge`.
    void *output;
};

KERNEL(reduce) {
    FOR_BLOCKS(block, p.teams.blocks()) {
        const u64 team = p.teams.number(block), slice = p.cells.divide(team);
        const u64 cell = (team - slice * p.cells.value) * CELLS, length = team < p.teams.count ? p.length : 0;
        i64 starts[ARRAYS] = {};
        p.kept.advance(cell, starts);
        Fold folds[CELLS];
        UNROLL for (Fold &fold : folds) fold = Fold::empty();

        const u64 step = p.slices * p.teams.size() * p.group;
        ROLLED for (u64 first = (slice * p.teams.size() + p.teams.member()) * p.group; first < length; first += step) {
            ROLLED for (u64 position = first; position < min(first + p.group, length); position += RUN) {
                i64 offsets[ARRAYS];
                UNROLL for (int array = 0; array < ARRAYS; array++) offsets[array] = starts[array];
                p.folded.advance(position, offsets);
                const u32 count = CELLS > 1 ? CELLS : count_from<WIDTH>(position, length);
                const auto &strides = CELLS > 1 ? p.kept.axes[0].strides : p.folded.axes[0].strides;
                bool has_failed;
                const auto values = Formula::evaluate(p.arrays, offsets, strides, p.constants, 0, count, has_failed);
                UNROLL for (u32 at = 0; at < WIDTH; at++) {
                    if (at < count) folds[at % CELLS].absorb(values.at[at], position + at / CELLS);
                }
            }
        }

        if constexpr (CELLS == 1) folds[0] = p.teams.pool(folds[0]);
        if (team >= p.teams.count || p.teams.member() > 0) continue;
        UNROLL for (int at = 0; at < CELLS; at++) {
            if (p.slices > 1) static_cast<Fold *>(p.output)[team * CELLS + at] = folds[at];
            else static_cast<Output *>(p.output)[cell + at] = cast<Output>(folds[at].finish(p.divisor));
        }
    }
}
