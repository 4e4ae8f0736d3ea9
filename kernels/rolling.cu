// Rolling statistics, after van Herk (1992). A thread takes up to PIECE successive windows. Each of them is a suffix of
// the elements before the middle, which all of them hold, then that, and then a prefix of the elements after it.
// The table has the start of each middle, if that is long. Needs State, Input, Output, RANK and PIECE.
#include "running.cuh"

struct Parameters {
    running::Pieces<State, Input, Output, RANK> pieces;
    // A piece is no longer than a window is wide.
    u64 piece_length, windows, width;
    // How many elements of a middle the table covers.
    u64 covered;
};

KERNEL(rolling) {
    const running::Settings &settings = p.pieces.settings;
    FOR_THREADS(number, p.pieces.count) {
        const auto piece = p.pieces.at(number);
        const u32 before = p.piece_length - 1, count = min(p.piece_length, p.windows - piece.position());

        State state = piece.read(before + p.covered);
        if (p.covered > 0) state = piece.found().then(state, settings);
        ROLLED for (u64 step = before + p.covered + 1; step < p.width; step++) {
            state = state.then(piece.read(step), settings);
        }

        State suffixes[PIECE];
        UNROLL for (int window = PIECE - 1; window >= 0; window--) {
            if (window < before) state = piece.read(window).then(state, settings);
            suffixes[window] = state;
        }

        piece.write(0, state);
        UNROLL for (u32 window = 1; window < PIECE; window++) {
            if (window >= count) break;
            const State last = piece.read(p.width - 1 + window);
            state = window == 1 ? last : state.then(last, settings);
            piece.write(window, suffixes[window].then(state, settings));
        }
    }
}
