// Softmax, its logarithm or layer normalisation, with a group for each lane.
// Needs FORM, Input, Output, T (which the work is done in), RANK and WIDTH.
#include "reducers.cuh"

enum Form { SOFTMAX, LOG_SOFTMAX, LAYER };

struct Parameters {
    const Input *input;
    Output *output;
    // Either may be null.
    const T *weight, *bias;
    Walk<RANK, 2> lanes;
    Groups groups;
    u64 length;
    i64 input_stride, output_stride;
    f64 epsilon;
};

// One thread's share of a lane.
struct Lane {
    const Parameters &p;
    const Input *input;
    Output *output;
    u64 length;

    template <class Visit> void each_pack(Visit visit) const {
        ROLLED for (u64 position = p.groups.rank() * WIDTH; position < length; position += p.groups.size() * WIDTH) {
            visit(load<Input, WIDTH, PACKED>(input + i64(position) * p.input_stride, 1, WIDTH), position);
        }
    }

    template <class Visit> void each(Visit visit) const {
        each_pack([&](const Pack<Input, WIDTH> &values, u64) {
            UNROLL for (Input value : values.at) visit(cast<T>(value));
        });
    }

    template <class Reducer, class Term> T reduce(Term term, f64 divisor = 1) const {
        Reducer reducer = Reducer::empty();
        each([&](T x) { reducer.absorb(term(x), 0); });
        return p.groups.all_reduce(reducer).finish(divisor);
    }

    template <class Result> void write(Result result) const {
        each_pack([&](const Pack<Input, WIDTH> &values, u64 position) {
            Pack<Output, WIDTH> results;
            UNROLL for (int at = 0; at < WIDTH; at++) {
                results.at[at] = cast<Output>(result(cast<T>(values.at[at]), position + at));
            }
            store(output + i64(position) * p.output_stride, results, WIDTH);
        });
    }
};

// The mean is found in two steps, which matters when it is far larger than the spread.
inline void standardize(const Lane &lane, const Parameters &p) {
    const T shift = lane.reduce<Sum<T>>([](T x) { return x; }, p.length);
    Sum<T> excess = Sum<T>::empty(), squares = Sum<T>::empty();
    lane.each([&](T x) { excess.absorb(x - shift, 0), squares.absorb((x - shift) * (x - shift), 0); });
    const T residual = p.groups.all_reduce(excess).finish(p.length);
    const T variance = p.groups.all_reduce(squares).finish(p.length) - residual * residual;
    const T scale = 1 / sqrt((variance < 0 ? 0 : variance) + T(p.epsilon));
    lane.write([&](T x, u64 position) {
        T result = (x - shift - residual) * scale;
        if (p.weight) result *= p.weight[position];
        if (p.bias) result += p.bias[position];
        return result;
    });
}

inline void exponentiate(const Lane &lane) {
    const T shift = lane.reduce<Max<T>>([](T x) { return x; });
    const T total = lane.reduce<Sum<T>>([&](T x) { return exp(x - shift); });
    const T factor = FORM == SOFTMAX ? 1 / total : log(total);
    lane.write([&](T x, u64) { return FORM == SOFTMAX ? exp(x - shift) * factor : x - shift - factor; });
}

KERNEL(normalize) {
    FOR_BLOCKS(block, p.groups.blocks()) {
        const u64 number = p.groups.number(block);
        i64 offsets[2] = {};
        p.lanes.advance(number, offsets);
        const Lane lane = {p, p.input + offsets[0], p.output + offsets[1], number < p.groups.count ? p.length : 0};
        if constexpr (FORM == LAYER) standardize(lane, p);
        else exponentiate(lane);
    }
}
