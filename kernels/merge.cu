// Finishes a reduction from the partial results of its slices, with a group for each result.
// Needs Reducer and Output.
#include "reducers.cuh"

static_assert(sizeof(Reducer) <= 16, "the host leaves 16 bytes for a reducer");

struct Parameters {
    const Reducer *partials;
    Output *output;
    Groups groups;
    u64 slices;
    f64 divisor;
};

KERNEL(merge) {
    FOR_BLOCKS(block, p.groups.blocks()) {
        const u64 cell = p.groups.number(block), slices = cell < p.groups.count ? p.slices : 0;
        Reducer reducer = Reducer::empty();
        for (u64 slice = p.groups.rank(); slice < slices; slice += p.groups.size()) {
            reducer.merge(p.partials[slice * p.groups.count + cell]);
        }
        reducer = p.groups.all_reduce(reducer);
        if (slices > 0 && p.groups.rank() == 0) p.output[cell] = cast<Output>(reducer.finish(p.divisor));
    }
}
