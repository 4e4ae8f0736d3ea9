// Of the indices that share an offset only the last may write. One launch enters each index in a hash table that keeps
// the last for each offset, and another skips the rest. Needs ENTERS.
#include "indices.cuh"

struct Parameters {
    i64 *offsets;
    u64 indices;
    // An index's number plus 1, or 0. It has 2^bits slots, more than there are indices.
    u64 *table;
    u64 bits;
};

KERNEL(dedupe_indices) {
    FOR_THREADS(index, p.indices) {
        const i64 offset = p.offsets[index];
        if (offset == SKIPPED) continue;
        for (u64 slot = offset * 0x9e3779b97f4a7c15ull >> (64 - p.bits);; slot = (slot + 1) & ((1ull << p.bits) - 1)) {
            const u64 holder = ENTERS ? atomicCAS(p.table + slot, 0ull, index + 1) : p.table[slot];
            if (holder == 0 || holder == index + 1) break;
            if (p.offsets[holder - 1] != offset) continue;
            if constexpr (ENTERS) atomicMax(p.table + slot, index + 1);
            else p.offsets[index] = SKIPPED;
            break;
        }
    }
}
