// The helpers that the op table's CUDA expressions call. Their results are void for operands that are an error.
#pragma once
#include "types.cuh"

// An integer as one whose overflow wraps instead of being undefined.
template <class T> If<is_float<T>, T, ByWidth<T, u32, u64>> ring(T x) { return x; }

template <class T> struct Division { T quotient, rest; };

// Rounds down, with a remainder of the divisor's sign.
template <class T> Division<T> floor_divmod(T a, T b) {
    if constexpr (is_float<T>) {
        T rest = fmod(a, b);
        if (b == 0) return {a / b, rest};
        // Taking the remainder off first keeps 1 div 0.1 at 9, in step with 1 % 0.1.
        T quotient = (a - rest) / b;
        if (rest != 0 && (rest < 0) != (b < 0)) quotient -= 1, rest += b;
        const T whole = quotient - floor(quotient) > T(0.5) ? ceil(quotient) : floor(quotient);
        return {quotient == 0 ? copysign(whole, a / b) : whole, copysign(rest, b)};
    } else {
        if (b == 0 || (is_signed<T> && b == T(-1))) return {T(-ring(a)), 0};
        const T quotient = a / b, rest = a - quotient * b;
        const bool crosses_zero = rest != 0 && (rest < 0) != (b < 0);
        return {T(quotient - crosses_zero), T(crosses_zero ? rest + b : rest)};
    }
}

template <class T> T power(T base, T exponent) {
    if constexpr (is_float<T>) {
        // The float32 function is off by several ULP, which would show in 10 ** 3.
        return pow(f64(base), f64(exponent));
    } else {
        auto result = ring(T(1)), square = ring(base);
        for (auto left = ring(exponent); left != 0; left >>= 1, square *= square) {
            if (left & 1) result *= square;
        }
        return result;
    }
}

template <class T> T reciprocal(T x) {
    if constexpr (is_float<T>) return 1 / x;
    else return x == 1 || (is_signed<T> && x == T(-1)) ? x : 0;
}

template <class T> T magnitude(T x) {
    if constexpr (is_float<T>) return fabs(x);
    else return x < 0 ? -ring(x) : ring(x);
}

template <class T> T invert(T x) { return is_same<T, bool> ? !x : ~ring(x); }

// A negative count is as a huge one.
template <class T> bool shifts_out(T count) { return u64(count) >= 8 * sizeof(T); }
template <class T> T shift_left(T a, T b) { return shifts_out(b) ? 0 : ring(a) << b; }
template <class T> T shift_right(T a, T b) { return shifts_out(b) ? -T(a < 0) : a >> b; }

template <class T> bool is_infinite(T x) {
    if constexpr (is_float<T>) return fabs(x) == infinity<T>();
    else return false;
}

#define ROUNDING(name, function)                       \
    template <class T> T name(T x) {                   \
        if constexpr (is_float<T>) return function(x); \
        else return x;                                 \
    }

ROUNDING(round_down, floor)
ROUNDING(round_up, ceil)
ROUNDING(round_to_even, rint)
ROUNDING(round_to_zero, trunc)

// Stands in for an operand so negative that the result is -0, since infinity times 0 is NaN.
template <class T> T bounded_below(T x) { return x < -1000 ? T(-1000) : x; }

// `weight / (1 + e^-t)`, from the side on which nothing overflows.
template <class T> T logistic(T weight, T t) {
    const T decay = exp(-fabs(t));
    return (t < 0 ? bounded_below(weight) * decay : weight) / (1 + decay);
}

template <class T> T gelu(T x) { return bounded_below(x) * normcdf(x); }

// x (1 + tanh(u)) / 2 is x sigmoid(2u), where u is √(2/π) (x + 0.044715 x³).
template <class T> T gelu_tanh(T x) {
    // In the tail, the exponential magnifies the error of 2u by its size.
    if constexpr (is_same<T, f32>) {
        if (x < -3) return gelu_tanh(f64(x));
    }
    return logistic(x, x * fma(T(0.07135481627260025) * x, x, T(1.5957691216057308)));
}
