// What scans and rolling statistics keep of some successive elements of a lane. Nothing is ever taken back out of a
// state, so an element that has left a window leaves no trace.
#pragma once
#include "reducers.cuh"

namespace running {

struct Settings {
    // Of an average.
    f64 alpha;
    // Of a sum, or of a sum of squared deviations.
    f64 divisor;
    u64 takes_root;
};

// T is f64, or else u64 so that integers wrap.
template <class T, bool MULTIPLIES> struct Plain {
    T total;

    template <class E> static Plain of(E value, bool, const Settings &) { return {cast<T>(value)}; }
    Plain then(Plain later, const Settings &) const { return {MULTIPLIES ? total * later.total : total + later.total}; }
    T result(const Settings &) const { return total; }
};

struct Mean {
    f64 total;

    template <class E> static Mean of(E value, bool, const Settings &) { return {cast<f64>(value)}; }
    Mean then(Mean later, const Settings &) const { return {total + later.total}; }
    f64 result(const Settings &settings) const { return total / settings.divisor; }
};

// A product with an exponent of its own. Otherwise a part of a lane could overflow where the running product does not,
// and turn a 0 before it into NaN.
struct Scaled {
    f64 fraction;
    i64 exponent;

    static Scaled normalized(f64 value, i64 exponent) {
        int more = 0;
        const f64 fraction = frexp(value, &more);
        return {fraction, exponent + more};
    }

    template <class E> static Scaled of(E value, bool, const Settings &) { return normalized(cast<f64>(value), 0); }

    Scaled then(Scaled later, const Settings &) const {
        return normalized(fraction * later.fraction, exponent + later.exponent);
    }

    f64 result(const Settings &) const { return ldexp(fraction, int(max(-2000ll, min(exponent, 2000ll)))); }
};

template <class T, bool GREATEST> struct Best {
    T best;

    template <class E> static Best of(E value, bool, const Settings &) { return {cast<T>(value)}; }
    Best then(Best later, const Settings &) const { return beats<GREATEST>(best, later.best) ? *this : later; }
    T result(const Settings &) const { return best; }
};

// The map from the average before these elements to that after them.
struct Average {
    f64 decay, added;

    template <class E> static Average of(E value, bool is_first, const Settings &settings) {
        return {1 - settings.alpha, (is_first ? 1 : settings.alpha) * cast<f64>(value)};
    }

    // A decay can underflow to 0, but step by step an infinity never fades.
    Average then(Average later, const Settings &settings) const {
        const f64 kept = fabs(added) == infinity<f64>() ? 1 - settings.alpha : later.decay;
        return {decay * later.decay, later.added + kept * added};
    }

    f64 result(const Settings &) const { return added; }
};

// An average that passes over what is not finite. `first` is the first finite element, or NaN, and the average after the
// last is `decay` times that at the first, plus `added`. `lead` and `trail` are what the gaps at each end leave of a weight.
struct SkippingAverage {
    f64 first, lead, trail, decay, added;

    template <class E> static SkippingAverage of(E element, bool, const Settings &settings) {
        const f64 value = cast<f64>(element);
        if (fabs(value) < infinity<f64>()) return {value, 1, 1, 1, 0};
        return {value - value, 1 - settings.alpha, 1, 1, 0};
    }

    SkippingAverage then(SkippingAverage later, const Settings &settings) const {
        if (first != first) return {later.first, lead * later.lead, later.trail, later.decay, later.added};
        if (later.first != later.first) return {first, lead, trail * later.lead, decay, added};
        const f64 weight = trail * later.lead * (1 - settings.alpha), total = weight + settings.alpha;
        const f64 kept = weight / total, joined = kept * added + settings.alpha / total * later.first;
        return {first, lead, later.trail, later.decay * kept * decay, later.added + later.decay * joined};
    }

    f64 result(const Settings &) const { return decay * first + added; }
};

// Chan's merge. The mean is measured from the first element, which keeps a large one from costing digits, and makes
// every term of a constant window 0.
struct Moments {
    f64 count, pivot, mean, squares;

    template <class E> static Moments of(E value, bool, const Settings &) {
        const f64 pivot = cast<f64>(value);
        return {1, pivot, 0, pivot - pivot};
    }

    Moments then(Moments later, const Settings &) const {
        const f64 gap = (later.pivot - pivot) + (later.mean - mean), share = later.count / (count + later.count);
        const f64 between = gap * (gap * (count * share));
        return {count + later.count, pivot, mean + gap * share, squares + later.squares + between};
    }

    f64 result(const Settings &settings) const {
        return settings.takes_root ? sqrt(squares / settings.divisor) : squares / settings.divisor;
    }
};

template <class T> using Sum = Plain<T, false>;
template <class T> using Prod = Plain<T, true>;
template <class T> using Min = Best<T, false>;
template <class T> using Max = Best<T, true>;

// Each thread takes one piece of one lane. The input and the output hold either elements or, on the levels above the
// first, the states of the level below's pieces.
template <class State, class Input, class Output, int RANK> struct Pieces {
    enum { INPUT, OUTPUT, TABLE, POSITION };

    const Input *input;
    Output *output;
    // What the level above has found. It may be null.
    const State *table;
    Walk<RANK, 4> walk;
    u64 count;
    i64 input_stride, output_stride;
    Settings settings;

    struct Piece {
        const Pieces &all;
        i64 offsets[4];

        // Of its first element, in the lane.
        u64 position() const { return offsets[POSITION]; }
        State found(i64 distance = 0) const { return all.table[offsets[TABLE] + distance]; }

        State read(u64 step) const {
            const Input value = all.input[offsets[INPUT] + i64(step) * all.input_stride];
            if constexpr (is_same<Input, State>) return value;
            else return State::of(value, position() + step == 0, all.settings);
        }

        void write(u64 step, State state) const {
            Output &place = all.output[offsets[OUTPUT] + i64(step) * all.output_stride];
            if constexpr (is_same<Output, State>) place = state;
            else place = cast<Output>(state.result(all.settings));
        }
    };

    Piece at(u64 number) const {
        Piece piece = {*this, {}};
        walk.advance(number, piece.offsets);
        return piece;
    }
};

}
