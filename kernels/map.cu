// Computes an expression at every position. Needs Expr, RANK and WIDTH.
#include "launch.cuh"

constexpr int ARRAYS = Expr::INPUTS + 1;

struct Parameters {
    // The inputs, and then the output.
    void *arrays[ARRAYS];
    Scalar constants[Expr::CONSTANTS];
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
            Expr::evaluate(p.arrays, offsets, p.walk.axes[0].strides, p.constants, position, count, has_failed);
        store(static_cast<Expr::Result *>(p.arrays[ARRAYS - 1]) + offsets[ARRAYS - 1], values, count);
        if (has_failed) *p.has_failed = 1;
    }
}
