// A row of zeros for each label, with a one at its position. Needs T.
#include "launch.cuh"

struct Parameters {
    const u64 *labels;
    T *output;
    Divisor depth;
    u64 size;
    Scalar one;
};

KERNEL(one_hot) {
    FOR_THREADS(index, p.size) {
        const u64 row = p.depth.divide(index);
        p.output[index] = p.labels[row] == index - row * p.depth.value ? from_bits<T>(p.one) : T{};
    }
}
