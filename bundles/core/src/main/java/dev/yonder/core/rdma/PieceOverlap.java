package dev.yonder.core.rdma;

import dev.yonder.Pieces;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Finds pieces whose order matters, because they go to the same bytes. One thread at a time. */
final class PieceOverlap {
    // The last answer, since programs use the same pieces often.
    private @Nullable Pieces last;
    private boolean lastRemote;
    private boolean lastOverlaps;

    /** Says whether any two pieces overlap at the target, or else in the local buffer. */
    @SuppressWarnings("ReferenceEquality")
    boolean overlaps(Pieces pieces, boolean remote) {
        if (pieces.isStrided()) {
            return pieces.count() > 1 && start(pieces, 1, remote) < pieces.length(0);
        }
        if (pieces != last || remote != lastRemote) {
            lastOverlaps = listOverlaps(pieces, remote);
            last = pieces;
            lastRemote = remote;
        }
        return lastOverlaps;
    }

    /** Ranges are apart exactly if, with their starts and ends each sorted, every start follows the end before it. */
    private static boolean listOverlaps(Pieces pieces, boolean remote) {
        long[] starts = new long[(int) pieces.count()];
        long[] ends = new long[starts.length];
        int count = 0;
        for (int i = 0; i < starts.length; i++) {
            if (pieces.length(i) > 0) {
                starts[count] = start(pieces, i, remote);
                ends[count] = starts[count] + pieces.length(i);
                count++;
            }
        }
        Arrays.sort(starts, 0, count);
        Arrays.sort(ends, 0, count);
        for (int i = 1; i < count; i++) {
            if (starts[i] < ends[i - 1]) {
                return true;
            }
        }
        return false;
    }

    private static long start(Pieces pieces, long piece, boolean remote) {
        return remote ? pieces.remoteOffset(piece) : pieces.localOffset(piece);
    }
}
