// Writes each lane's sorted positions to the output, or the elements that they lead to. Needs T, RANK and
// GIVES_POSITIONS.
#include "launch.cuh"

enum { INPUT, OUTPUT };

struct Parameters {
    const T *input;
    T *output;
    // `capacity` for each lane, of which the first `kept` count.
    const i64 *positions;
    Walk<RANK, 2> lanes;
    Divisor kept;
    i64 strides[2];
    u64 capacity, size;
};

KERNEL(place_sorted) {
    FOR_THREADS(index, p.size) {
        const u64 lane = p.kept.divide(index), rank = index - lane * p.kept.value;
        const i64 position = p.positions[lane * p.capacity + rank];
        i64 offsets[2] = {position * p.strides[INPUT], i64(rank) * p.strides[OUTPUT]};
        p.lanes.advance(lane, offsets);
        p.output[offsets[OUTPUT]] = GIVES_POSITIONS ? from_bits<T>(Scalar{u64(position)}) : p.input[offsets[INPUT]];
    }
}
