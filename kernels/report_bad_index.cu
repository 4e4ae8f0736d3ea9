// Tells the host the first position that `index_offsets` found out of range, if there was one. Needs Position and RANK.
#include "indices.cuh"

struct Parameters {
    const Position *positions;
    Walk<RANK, 1> walk;
    const u64 *first_bad;
    i64 *report;
};

KERNEL(report_bad_index) {
    if (threadIdx.x > 0 || *p.first_bad == NO_INDEX) return;
    i64 place[1] = {};
    p.walk.advance(*p.first_bad, place);
    p.report[0] = 1;
    p.report[1] = p.positions[place[0]];
}
