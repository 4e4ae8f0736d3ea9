// Sorted runs of keys with their positions. Needs Key.
//
// A run stands for `span` elements of its lane, or for what is left of it, and holds no more than the first `kept`.
#pragma once
#include "keys.cuh"

struct Runs {
    Key *keys;
    u64 *positions;
    // Each lane has `length` elements, and `capacity` places for its runs.
    u64 lanes, length, kept, capacity;

    u64 start(u64 lane, u64 span, u64 number) const { return lane * capacity + number * min(span, kept); }
    u64 size(u64 span, u64 number) const { return min(min(span, kept), length - min(length, number * span)); }
};
