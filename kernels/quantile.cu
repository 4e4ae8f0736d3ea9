// Quantiles by radix selection: each pass finds 8 more bits of the two values that a quantile lies between.
// Needs Input, Output, T (a float that holds every Input as float64 does), LANE_RANK, ELEMENT_RANK and IS_SPLIT.
//
// A target is one quantile of one lane, and has a block to itself. If IS_SPLIT it has several: then a launch counts one
// pass into `totals`, having gone through the earlier ones from there, and a last launch writes the results.
#include "scan.cuh"

typedef ByWidth<T, u32, u64> Key;
constexpr u32 PASSES = sizeof(Key), DIGITS = 256, PER_THREAD = DIGITS / WARP;
constexpr Key SIGN = Key(1) << (8 * sizeof(Key) - 1);

struct Parameters {
    const Input *input;
    Output *output;
    const f64 *quantiles;
    u64 *totals;
    Walk<LANE_RANK, 1> lanes;
    Walk<ELEMENT_RANK, 1> elements;
    Divisor lane_count, slices;
    u64 targets, length, skips_nan, pass;
};

inline Key key_of(T value) {
    const Key bits = from_bits<Key>(value);
    return bits & SIGN ? ~bits : bits | SIGN;
}

// The value of some rank among the numbers, as far as it is known.
struct Search {
    Key prefix;
    // Among the numbers that have the prefix.
    u64 rank;

    f64 value() const { return from_bits<T>(prefix & SIGN ? prefix ^ SIGN : ~prefix); }

    // Each warp does this for itself. A thread has PER_THREAD adjacent counts.
    template <class Count> void narrow(const Count *counts, u64 before) {
        u32 digit = 0;
        u64 passed = 0;
        UNROLL for (u32 at = 0; at < PER_THREAD; at++) {
            if (before <= rank) digit = threadIdx.x % WARP * PER_THREAD + at, passed = before;
            before += counts[at];
        }
        const u32 finder = WARP - 1 - __clz(__ballot_sync(WHOLE_WARP, digit > 0) | 1);
        prefix = prefix << 8 | __shfl_sync(WHOLE_WARP, digit, finder);
        rank -= __shfl_sync(WHOLE_WARP, passed, finder);
    }
};

inline void count(const Parameters &p, u64 lane, u64 slice, u32 pass, const Search (&sides)[2], u32 *counts) {
    for (u32 at = threadIdx.x; at < 2 * DIGITS; at += blockDim.x) counts[at] = 0;
    __syncthreads();
    i64 start[1] = {};
    p.lanes.advance(lane, start);
    ROLLED for (u64 at = slice * blockDim.x + threadIdx.x; at < p.length; at += p.slices.value * blockDim.x) {
        i64 offset[1] = {start[0]};
        p.elements.advance(at, offset);
        const T value = cast<T>(p.input[offset[0]]);
        const Key head = key_of(value) >> 8 * (PASSES - 1 - pass);
        UNROLL for (u32 side = 0; side < 2; side++) {
            if (value == value && head >> 8 == sides[side].prefix) atomicAdd(counts + side * DIGITS + head % DIGITS, 1);
        }
    }
    __syncthreads();
}

inline f64 interpolate(f64 low, f64 high, f64 fraction) {
    const f64 gap = high - low;
    if (low == high) return low;
    if (fabs(gap) == infinity<f64>()) return low * (1 - fraction) + high * fraction;
    return fraction < 0.5 ? low + gap * fraction : high - gap * (1 - fraction);
}

KERNEL(quantile) {
    __shared__ u32 own[2 * DIGITS];
    FOR_BLOCKS(block, p.targets * p.slices.value) {
        const u64 target = p.slices.divide(block), which = p.lane_count.divide(target);
        Search sides[2] = {};
        u64 numbers = 0;
        f64 fraction = 0;
        ROLLED for (u32 pass = 0; pass < PASSES && (!IS_SPLIT || pass <= p.pass); pass++) {
            u64 *totals = p.totals + (target * PASSES + pass) * 2 * DIGITS;
            if (!IS_SPLIT || pass == p.pass) {
                __syncthreads();
                count(p, target - which * p.lane_count.value, block - target * p.slices.value, pass, sides, own);
            }
            if (IS_SPLIT && pass == p.pass) {
                for (u32 at = threadIdx.x; at < 2 * DIGITS; at += blockDim.x) {
                    if (own[at] > 0) atomicAdd(totals + at, u64(own[at]));
                }
                break;
            }
            UNROLL for (u32 side = 0; side < 2; side++) {
                const If<IS_SPLIT, u64, u32> *counts;
                if constexpr (IS_SPLIT) counts = reinterpret_cast<decltype(counts)>(totals);
                else counts = reinterpret_cast<decltype(counts)>(own);
                counts += side * DIGITS + threadIdx.x % WARP * PER_THREAD;
                u64 share = 0;
                UNROLL for (u32 at = 0; at < PER_THREAD; at++) share += counts[at];
                const Scan<u64> scan = scan_warp(share);
                if (pass == 0) {
                    numbers = scan.total;
                    const u64 last = max(numbers, 1ull) - 1;
                    const f64 exact = last * p.quantiles[which];
                    fraction = exact - u64(exact);
                    sides[side].rank = min(u64(exact) + (side && fraction > 0), last);
                }
                sides[side].narrow(counts, scan.before);
            }
        }
        if (threadIdx.x == 0 && (!IS_SPLIT || p.pass == PASSES)) {
            const bool is_defined = numbers > 0 && (p.skips_nan || numbers == p.length);
            const f64 value = interpolate(sides[0].value(), sides[1].value(), fraction);
            p.output[target] = cast<Output>(is_defined ? value : not_a_number<f64>());
        }
    }
}
