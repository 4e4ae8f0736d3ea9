// What every kernel shares: its entry point, its loop, and finding and moving elements.
#pragma once
#include "types.cuh"

constexpr u32 BLOCK = 256;
constexpr u32 WARP = 32;
constexpr u32 WHOLE_WARP = 0xffffffff;

// A kernel takes one `Parameters`, made of as many 8-byte words as the host says that it passes. Unless
// it is told that two blocks to a multiprocessor are enough, ptxas spills registers to fit eight.
#define KERNEL(name)                                                                                  \
    static_assert(sizeof(Parameters) == 8 * WORDS, "the host and the kernel disagree on parameters"); \
    static_assert(sizeof(Parameters) <= 4096, "a kernel takes at most 4,096 bytes of parameters");    \
    extern "C" __global__ void __launch_bounds__(BLOCK, 2) name(const __grid_constant__ Parameters p)

#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

// Grid-stride loops, over threads and over whole blocks.
#define FOR_THREADS(index, count) \
    ROLLED for (u64 index = u64(blockIdx.x) * BLOCK + threadIdx.x; index < (count); index += u64(gridDim.x) * BLOCK)
#define FOR_BLOCKS(index, count) ROLLED for (u64 index = blockIdx.x; index < (count); index += gridDim.x)

// Divides numbers below 2^63 by a multiplication, since a GPU has no integer division.
struct Divisor {
    u64 value, magic, shift;

    u64 divide(u64 number) const { return (__umul64hi(number, magic) + number) >> u32(shift); }
};

// The axes that some arrays share, innermost first. Strides count elements.
template <int RANK, int ARRAYS> struct Walk {
    struct {
        Divisor length;
        i64 strides[ARRAYS];
    } axes[RANK];

    // Moves each offset on to the element at `position` in row-major order.
    void advance(u64 position, i64 (&offsets)[ARRAYS]) const {
        UNROLL for (int axis = 0; axis < RANK; axis++) {
            const u64 outer = axis + 1 < RANK ? axes[axis].length.divide(position) : 0;
            const i64 along = position - outer * axes[axis].length.value;
            UNROLL for (int array = 0; array < ARRAYS; array++) offsets[array] += along * axes[axis].strides[array];
            position = outer;
        }
    }
};

// The WIDTH neighbours that a thread takes at a time.
template <class T, int WIDTH> struct Pack { T at[WIDTH]; };

// How a pack lies in memory: adjacent and aligned to its size, all on one element, or any other way.
enum AccessPattern { PACKED, REPEATED, STRIDED };

template <int BYTES>
using Chunk =
    If<BYTES == 16, uint4, If<BYTES == 8, u64, If<BYTES == 4, u32, If<BYTES == 2, u16, If<BYTES == 1, u8, void>>>>>;

// Only `count` elements exist. The last stands in for the rest, so they can fail no op that it would not.
template <class T, int WIDTH, AccessPattern PATTERN> Pack<T, WIDTH> load(const T *first, i64 stride, u32 count) {
    typedef Pack<T, WIDTH> Values;
    if (PATTERN == PACKED && count == WIDTH) {
        const Chunk<sizeof(Values)> chunk = *reinterpret_cast<const Chunk<sizeof(Values)> *>(first);
        return from_bits<Values>(chunk);
    }
    Values values;
    UNROLL for (u32 at = 0; at < WIDTH; at++) {
        values.at[at] = first[PATTERN == REPEATED ? 0 : min(at, count - 1) * (PATTERN == PACKED ? 1 : stride)];
    }
    return values;
}

// The destination is PACKED.
template <class T, int WIDTH> void store(T *first, const Pack<T, WIDTH> &values, u32 count) {
    typedef Chunk<sizeof values> Whole;
    if (count == WIDTH) {
        *reinterpret_cast<Whole *>(first) = from_bits<Whole>(values);
        return;
    }
    UNROLL for (u32 at = 0; at + 1 < WIDTH; at++) {
        if (at < count) first[at] = values.at[at];
    }
}

// How many elements the pack at `position` has.
template <int WIDTH> u32 count_from(u64 position, u64 end) { return WIDTH == 1 ? 1 : min(end - position, u64(WIDTH)); }
