// Decides whether an optimizer takes its step, and counts it. It runs on one thread.
#include "step.cuh"

struct Parameters {
    u64 *steps;
    // The step is skipped unless this is null, or points to 0.
    const f64 *guard;
    StepState *step_state;
    // The betas are 0 where there is nothing to correct.
    f64 rate, betas[2];
};

f64 power(f64 base, u64 exponent) {
    f64 product = 1;
    ROLLED for (; exponent > 0; exponent /= 2, base *= base) {
        if (exponent % 2) product *= base;
    }
    return product;
}

KERNEL(begin_step) {
    const bool is_skipped = p.guard && *p.guard != 0;
    const u64 count = *p.steps + 1;
    if (!is_skipped) *p.steps = count;
    *p.step_state = {is_skipped, p.rate / (1 - power(p.betas[0], count)), 1 / sqrt(1 - power(p.betas[1], count))};
}
