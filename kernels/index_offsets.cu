// Adds one index array's share to the offset of each index. Needs RANK, IS_MASK, and Position: the array's type.
// For a mask, the array is the list of offsets that `mask` made.
#include "indices.cuh"

struct Parameters {
    i64 *offsets;
    const Position *positions;
    Walk<RANK, 1> walk;
    u64 indices, is_first;
    // The length of the list; or the first index whose position is out of range.
    u64 *note;
    i64 least;
    u64 length;
    i64 stride;
};

KERNEL(index_offsets) {
    FOR_THREADS(index, p.indices) {
        i64 place[1] = {}, share = SKIPPED;
        p.walk.advance(index, place);
        if constexpr (IS_MASK) {
            const u64 count = *p.note;
            if (count == 1 || u64(place[0]) < count) share = p.positions[count == 1 ? 0 : place[0]];
        } else {
            const Position position = p.positions[place[0]];
            const bool exists = position < 0 ? position >= p.least : u64(position) < p.length;
            if (exists) share = (i64(position) + (position < 0 ? p.length : 0)) * p.stride;
            else atomicMin(p.note, index);
        }
        const i64 so_far = p.is_first ? 0 : p.offsets[index];
        p.offsets[index] = share == SKIPPED || so_far == SKIPPED ? SKIPPED : so_far + share;
    }
}
