// Moves selected elements out of their array or into it. Needs T, RANK, WIDTH, VALUES_PATTERN, SCATTERS, and Index:
// i64 for offsets, or u8 for the flags of a mask that the walk passes over.
#include "indices.cuh"

enum { INDEXED, VALUES, INDICES };

struct Parameters {
    T *indexed;
    // The result, or the values.
    T *values;
    const Index *indices;
    Walk<RANK, 3> walk;
    u64 size;
};

KERNEL(gather_scatter) {
    FOR_THREADS(pack, p.size / WIDTH) {
        i64 offsets[3] = {};
        p.walk.advance(pack * WIDTH, offsets);
        const i64 index = p.indices[offsets[INDICES]];
        if (index == (is_same<Index, u8> ? 0 : SKIPPED)) continue;
        T *indexed = p.indexed + offsets[INDEXED] + (is_same<Index, u8> ? 0 : index);
        T *values = p.values + offsets[VALUES];
        const i64 stride = p.walk.axes[0].strides[VALUES];
        if constexpr (SCATTERS) store(indexed, load<T, WIDTH, VALUES_PATTERN>(values, stride, WIDTH), WIDTH);
        else store(values, load<T, WIDTH, PACKED>(indexed, 1, WIDTH), WIDTH);
    }
}
