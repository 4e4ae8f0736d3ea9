// An index is one position of the shape that index arrays broadcast to. It stands for an offset in the indexed array.
#pragma once
#include "launch.cuh"

// The offset of an index that is out of range, or that a later one overrides.
constexpr i64 SKIPPED = -0x7fffffffffffffffll - 1;
constexpr u64 NO_INDEX = ~0ull;
