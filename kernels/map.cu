// Computes a formula at every position. Needs Formula, RANK and WIDTH.
#include "launch.cuh"

constexpr int ARRAYS = Formula::INPUTS + 1;

struct Parameters {
    // The inputs, and then the output.
    void *arrays[ARRAYS];
    Scalar constants[Formula::CONSTANTS];
    Walk<RANK, ARRAYS> walk;
    u64 size;
    u64 *has_failed;
};

KERNEL(map) {
    FOR_THREADS(pack, (p.size + WIDTH - 1) / WIDTH) {
        const u64 position = pack * WIDTH;
        const u32 count = count_from<WIDTH>(position, p.size);
        i64 offsets[ARRAYS] = {};
        p.walk.advance(position, offsets);
        bool has_failed = false;
        const auto values =
            Formula::evaluate(p.arrays, offsets, p.walk.axes[0].strides, p.constants, position, count, has_failed);
        store(static_cast<Formula::Result *>(p.arrays[ARRAYS - 1]) + offsets[ARRAYS - 1], values, count);
        if (has_failed) *p.has_failed = 1;
    }
}
