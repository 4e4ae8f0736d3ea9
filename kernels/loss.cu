// Minus the log-probability that each row's index leads to. Needs T.
#include "indices.cuh"

struct Parameters {
    const T *log_probabilities;
    const i64 *labels;
    T *losses;
    u64 rows, classes;
};

KERNEL(loss) {
    FOR_THREADS(row, p.rows) {
        const i64 label = p.labels[row];
        if (label != SKIPPED) p.losses[row] = 0 - p.log_probabilities[row * p.classes + label];
    }
}
