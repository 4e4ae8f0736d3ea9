// Adds values to selected elements. The thread of the first index of an element adds all of its values, in order.
// Needs T, Value (T or a wider float), INDEX_RANK and REST_RANK.
#include "arithmetic.cuh"
#include "indices.cuh"

enum { INDEXED, VALUES };

struct Parameters {
    T *indexed;
    const Value *values;
    const i64 *offsets;
    // The indices, in a stable sort by offset.
    const u64 *order;
    Walk<INDEX_RANK, 1> by_index;
    Walk<REST_RANK, 2> rest;
    Divisor rest_size;
    u64 indices, size;
};

typedef If<is_half<Value>, f32, Value> Sum;

KERNEL(scatter_add) {
    FOR_THREADS(index, p.size) {
        const u64 first = p.rest_size.divide(index);
        const i64 offset = p.offsets[p.order[first]];
        if (offset == SKIPPED || (first > 0 && p.offsets[p.order[first - 1]] == offset)) continue;
        i64 starts[2] = {offset, 0};
        p.rest.advance(index - first * p.rest_size.value, starts);
        T total = p.indexed[starts[INDEXED]];
        ROLLED for (u64 rank = first; rank < p.indices && p.offsets[p.order[rank]] == offset; rank++) {
            i64 place[1] = {starts[VALUES]};
            p.by_index.advance(p.order[rank], place);
            total = cast<T>(Sum(ring(cast<Sum>(total)) + ring(cast<Sum>(p.values[place[0]]))));
        }
        p.indexed[starts[INDEXED]] = total;
    }
}
