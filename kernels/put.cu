// Stores a batch of small writes, no two to one element, straight from the host's memory. Needs T.
#include "launch.cuh"

constexpr int RECORD = sizeof(T) > 8 ? 4 : 2;

struct Parameters {
    T *array;
    // Each write's offset and bits, padded to RECORD words.
    const u64 *writes;
    u64 count;
};

KERNEL(put) {
    FOR_THREADS(number, p.count) {
        const u64 *record = p.writes + RECORD * number;
        const Pack<u64, 2> write = load<u64, 2, PACKED>(record, 1, 2);
        p.array[write.at[0]] = from_bits<T>(Scalar{write.at[1], RECORD > 2 ? record[2] : 0});
    }
}
