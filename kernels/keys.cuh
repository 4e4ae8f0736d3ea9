// Integers that are ordered as the elements they stand for. The two zeros are equal, and so are all NaNs, at the top.
#pragma once
#include "launch.cuh"

template <class T> using KeyOf = ByWidth<T, i32, i64>;

template <class T> KeyOf<T> sort_key(T value) {
    typedef KeyOf<T> Key;
    if constexpr (is_half<T>) {
        return sort_key(widen(value));
    } else if constexpr (is_float<T>) {
        const Key bits = from_bits<Key>(value), magnitude = bits & highest<Key>();
        return value != value ? highest<Key>() : bits < 0 ? -magnitude : magnitude;
    } else {
        return is_same<T, u32> || is_same<T, u64> ? Key(value) ^ lowest<Key>() : Key(value);
    }
}
