// What `begin_step` works out once for all the launches of a step.
#pragma once
#include "launch.cuh"

struct StepState {
    u64 is_skipped;
    // The learning rate with Adam's correction for the first moment, and the correction for the root of the second.
    f64 rate, correction;
};
