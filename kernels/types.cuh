// The element types, and casts between them that give the CPU's bits.
#pragma once

typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;
struct f16 { u16 bits; };
struct bf16 { u16 bits; };
// The real part, and then the imaginary one.
struct alignas(8) c64 { f32 parts[2]; };
struct alignas(16) c128 { f64 parts[2]; };
// Only ever moved.
struct alignas(16) u128 { u64 low, high; };
// An element of any type among a kernel's parameters, in the low bytes.
struct Scalar { u64 low, high; };

template <class A, class B> constexpr bool is_same = false;
template <class A> constexpr bool is_same<A, A> = true;
template <class T> constexpr bool is_float = is_same<T, f32> || is_same<T, f64>;
template <class T> constexpr bool is_half = is_same<T, f16> || is_same<T, bf16>;
template <class T> constexpr bool is_signed = T(-1) < T(0);

template <bool, class Then, class Else> struct Choice { typedef Then Type; };
template <class Then, class Else> struct Choice<false, Then, Else> { typedef Else Type; };
template <bool CONDITION, class Then, class Else> using If = typename Choice<CONDITION, Then, Else>::Type;
// For code that is particular to numbers, and so does not compile for a wider type.
template <class T, class UpTo4, class Of8> using ByWidth = If<sizeof(T) <= 4, UpTo4, If<sizeof(T) == 8, Of8, void>>;

// The value whose bits are at the low end of `source`.
template <class To, class From> To from_bits(const From &source) {
    static_assert(sizeof(To) <= sizeof(From), "there must be enough bits");
    To value;
    memcpy(&value, &source, sizeof value);
    return value;
}

template <class T> T infinity() { return from_bits<f32>(0x7f800000u); }
template <class T> T not_a_number() { return from_bits<f32>(0x7fc00000u); }

template <class T> T highest() {
    if constexpr (is_float<T>) return infinity<T>();
    else return T(~0ull >> (64 - 8 * sizeof(T) + is_signed<T>));
}

template <class T> T lowest() {
    if constexpr (is_signed<T>) return -highest<T>() - 1;
    else return 0;
}

inline f32 widen(f16 value) {
    f32 wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value.bits));
    return wide;
}

inline f32 widen(bf16 value) { return from_bits<f32>(u32(value.bits) << 16); }

// A float32 that rounds to 16 bits as `value` does: bits that do not fit are folded into the last.
template <class T> f32 round_to_odd(T value) {
    if constexpr (is_same<T, f32> || sizeof(T) < 4) {
        return value;
    } else {
        f32 cut;
        if constexpr (is_float<T>) cut = __double2float_rz(value);
        else if constexpr (is_signed<T>) cut = __ll2float_rz(value);
        else cut = __ull2float_rz(value);
        return from_bits<f32>(from_bits<u32>(cut) | (T(cut) != value));
    }
}

template <class To> To narrow(f32 value) {
    To half;
    const u32 bits = from_bits<u32>(value);
    if constexpr (is_same<To, f16>) asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half.bits) : "f"(value));
    else half.bits = value != value ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    return half;
}

// Integers wrap; floats truncate and saturate, NaN giving 0; a float result is rounded once.
template <class To, class From> To cast(From value) {
    if constexpr (is_same<To, From>) return value;
    else if constexpr (is_half<From>) return cast<To>(widen(value));
    else if constexpr (is_half<To>) return narrow<To>(round_to_odd(value));
    else if constexpr (is_float<To> || !is_float<From> || is_same<To, bool>) return To(value);
    else if (value >= From(highest<To>())) return highest<To>();
    else if (value <= From(lowest<To>())) return lowest<To>();
    else return value == value ? To(value) : To(0);
}
