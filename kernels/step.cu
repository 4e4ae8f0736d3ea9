// An optimizer's step, with the CPU's bits. Needs METHOD, and what list.cuh does.
#include "list.cuh"
#include "step.cuh"

enum Method { SGD, MOMENTUM, NESTEROV, ADAM, ADAMW };
constexpr int MOMENTS = METHOD >= ADAM ? 2 : METHOD >= MOMENTUM ? 1 : 0;

struct Parameters {
    const StepState *step_state;
    // A row for each moment.
    Wide *moments;
    u64 row_length;
    // The part of a parameter that is added to its gradient, and the part of it that is kept.
    f64 decay, kept;
    f64 betas[2], epsilon;
    List list;
};

KERNEL(step) {
    if (p.step_state->is_skipped) return;
    const Wide rate = p.step_state->rate, correction = p.step_state->correction;
    const Wide decay = p.decay, kept = p.kept, epsilon = p.epsilon;
    const Wide betas[] = {Wide(p.betas[0]), Wide(p.betas[1])};
    const Wide complements[] = {Wide(1 - p.betas[0]), Wide(1 - p.betas[1])};

    FOR_BLOCKS(block, p.list.tiles) {
        const Tile tile = p.list.find(block);
        FOR_PACKS(position, tile) {
            const u32 count = count_from<WIDTH>(position, tile.end);
            Pack<T, WIDTH> values = load_run(tile.values + position, count);
            const Pack<T, WIDTH> gradients = load_run(tile.gradients + position, count);
            Wide *const state = p.moments + tile.start + position;
            Pack<Wide, WIDTH> moments[2];
            UNROLL for (int row = 0; row < MOMENTS; row++) moments[row] = load_run(state + row * p.row_length, count);

            UNROLL for (int at = 0; at < WIDTH; at++) {
                const Wide old = cast<Wide>(values.at[at]), gradient = cast<Wide>(gradients.at[at]);
                const Wide slope = decay == 0 ? gradient : gradient + decay * old;
                Wide &first = moments[0].at[at], &second = moments[1].at[at];
                if constexpr (MOMENTS == 0) {
                    values.at[at] = cast<T>(old - rate * slope);
                } else if constexpr (MOMENTS == 1) {
                    first = betas[0] * first + slope;
                    values.at[at] = cast<T>(old - rate * (METHOD == NESTEROV ? slope + betas[0] * first : first));
                } else {
                    first = betas[0] * first + complements[0] * slope;
                    second = betas[1] * second + complements[1] * slope * slope;
                    values.at[at] = cast<T>(kept * old - rate * first / (sqrt(second) * correction + epsilon));
                }
            }

            store_run(tile.values + position, values, count);
            UNROLL for (int row = 0; row < MOMENTS; row++) store_run(state + row * p.row_length, moments[row], count);
        }
    }
}
