// For each tile of a list, the sum of the squares of its elements times a weight. Needs what list.cuh does.
#include "reducers.cuh"
#include "list.cuh"

struct Parameters {
    f64 *sums;
    f64 weight;
    Groups groups;
    List list;
};

KERNEL(squares) {
    FOR_BLOCKS(block, p.list.tiles) {
        const Tile tile = p.list.find(block);
        Sum<f32> sum = Sum<f32>::empty();
        FOR_PACKS(position, tile) {
            const u32 count = count_from<WIDTH>(position, tile.end);
            const Pack<T, WIDTH> values = load_run(tile.values + position, count);
            UNROLL for (u32 at = 0; at < WIDTH; at++) {
                const f64 weighted = cast<f64>(values.at[at]) * p.weight;
                if (at < count) sum.merge({weighted * weighted});
            }
        }
        sum = p.groups.all_reduce(sum);
        if (threadIdx.x == 0) p.sums[tile.number] = sum.total;
    }
}
