// Counts the set flags in each tile of a mask; or, once `scan_counts` has run, lists the offsets that they stand for.
// Needs RANK, TILE and LISTS.
#include "scan.cuh"

struct Parameters {
    const u8 *flags;
    // Over the flags, and over the axes that they select from.
    Walk<RANK, 2> walk;
    u64 size;
    u64 *tiles;
    i64 *list;
    u64 capacity;
};

KERNEL(mask) {
    FOR_BLOCKS(tile, (p.size + TILE - 1) / TILE) {
        u64 listed = LISTS ? p.tiles[tile] : 0;
        u32 counted = 0;
        ROLLED for (u64 first = tile * TILE; first < min((tile + 1) * TILE, p.size); first += BLOCK) {
            i64 offsets[2] = {};
            p.walk.advance(first + threadIdx.x, offsets);
            const u32 is_set = first + threadIdx.x < p.size && p.flags[offsets[0]] != 0;
            counted += is_set;
            if constexpr (LISTS) {
                const Scan<u32> scan = scan_block(is_set);
                if (is_set && listed + scan.before < p.capacity) p.list[listed + scan.before] = offsets[1];
                listed += scan.total;
            }
        }
        if constexpr (!LISTS) {
            const u32 total = scan_block(counted).total;
            if (threadIdx.x == 0) p.tiles[tile] = total;
        }
    }
}
