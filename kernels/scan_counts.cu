// Replaces each tile's count by that of all tiles before it, in one block. The total goes to the GPU and the host.
#include "scan.cuh"

struct Parameters {
    u64 *tiles;
    u64 count;
    u64 *total, *report;
};

KERNEL(scan_counts) {
    u64 total = 0;
    ROLLED for (u64 first = 0; first < p.count; first += BLOCK) {
        const u64 tile = first + threadIdx.x;
        const Scan<u64> scan = scan_block(tile < p.count ? p.tiles[tile] : 0);
        if (tile < p.count) p.tiles[tile] = total + scan.before;
        total += scan.total;
    }
    if (threadIdx.x == 0) *p.total = *p.report = total;
}
