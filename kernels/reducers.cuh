// What each reduction does with a value, and how the threads of a group combine what they have found.
#pragma once
#include "launch.cuh"

template <class T> T from_lane_across(T value, u32 gap) { return __shfl_xor_sync(WHOLE_WARP, value, gap); }

// Float32 is added and multiplied in float64, and integers wrap.
template <class T, bool MULTIPLIES> struct Total {
    If<is_float<T>, f64, u64> total;

    static Total empty() { return {MULTIPLIES}; }
    void absorb(T value, u64) { merge({decltype(total)(value)}); }
    void merge(Total other) { total = MULTIPLIES ? total * other.total : total + other.total; }
    Total across(u32 gap) const { return {from_lane_across(total, gap)}; }

    T finish(f64 divisor) const {
        if constexpr (is_float<T>) return total / divisor;
        else return total;
    }
};

// With no wider type to add in, this keeps the sum of the rounding errors.
template <> struct Total<f64, false> {
    f64 total, error;

    static Total empty() { return {0, 0}; }

    void absorb(f64 value, u64) {
        const f64 sum = total + value, added = sum - total;
        error += (total - (sum - added)) + (value - added);
        total = sum;
    }

    void merge(Total other) {
        error += other.error;
        absorb(other.total, 0);
    }

    Total across(u32 gap) const { return {from_lane_across(total, gap), from_lane_across(error, gap)}; }
    f64 finish(f64 divisor) const { return (fabs(error) < infinity<f64>() ? total + error : total) / divisor; }
};

// NaN beats every number.
template <bool GREATEST, class T> bool beats(T value, T best) {
    return !(GREATEST ? value <= best : value >= best) && best == best;
}

template <class T, bool GREATEST> struct Extreme {
    decltype(+T()) best;

    static Extreme empty() { return {GREATEST ? lowest<T>() : highest<T>()}; }
    void absorb(T value, u64) { merge({value}); }
    void merge(Extreme other) { best = beats<GREATEST>(other.best, best) ? other.best : best; }
    Extreme across(u32 gap) const { return {from_lane_across(best, gap)}; }
    T finish(f64) const { return best; }
};

// One that stays empty wins only if every value is the worst, and then the first is the answer.
template <class T, bool GREATEST> struct FirstExtreme {
    decltype(+T()) best;
    u64 position;

    static FirstExtreme empty() { return {Extreme<T, GREATEST>::empty().best, 0}; }

    void absorb(T value, u64 at) {
        if (beats<GREATEST>(+value, best)) *this = {value, at};
    }

    void merge(FirstExtreme other) {
        const bool is_first_of_equals = !beats<GREATEST>(best, other.best) && other.position < position;
        if (beats<GREATEST>(other.best, best) || is_first_of_equals) *this = other;
    }

    FirstExtreme across(u32 gap) const { return {from_lane_across(best, gap), from_lane_across(position, gap)}; }
    i64 finish(f64) const { return position; }
};

template <class T> using Sum = Total<T, false>;
template <class T> using Prod = Total<T, true>;
template <class T> using Min = Extreme<T, false>;
template <class T> using Max = Extreme<T, true>;
template <class T> using ArgMin = FirstExtreme<T, false>;
template <class T> using ArgMax = FirstExtreme<T, true>;

// Adjacent threads that work on one result: a power of two up to a warp, or a whole block. `rank` counts within one.
struct Groups {
    u64 log_size, count;

    u32 size() const { return 1u << log_size; }
    u64 blocks() const { return ((count << log_size) + BLOCK - 1) / BLOCK; }
    u64 number(u64 block) const { return (block * BLOCK + threadIdx.x) >> log_size; }
    u32 rank() const { return threadIdx.x & (size() - 1); }

    // Every thread of the block must call it. They all get the same bits.
    template <class Reducer> Reducer all_reduce(Reducer reducer) const {
        ROLLED for (u32 gap = 1; gap < min(size(), WARP); gap *= 2) {
            const Reducer other = reducer.across(gap), upper = threadIdx.x & gap ? reducer : other;
            if (threadIdx.x & gap) reducer = other;
            reducer.merge(upper);
        }
        if (size() > WARP) {
            __shared__ Reducer warps[BLOCK / WARP];
            if (threadIdx.x % WARP == 0) warps[threadIdx.x / WARP] = reducer;
            __syncthreads();
            reducer = warps[0];
            ROLLED for (u32 warp = 1; warp < BLOCK / WARP; warp++) reducer.merge(warps[warp]);
            __syncthreads();
        }
        return reducer;
    }
};
