package dev.yonder.core.collective;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.DataType;
import dev.yonder.ErrorCode;
import dev.yonder.ReduceOp;
import dev.yonder.core.Fault;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/** Finds two members whose calls differ, and their names. Every member comes here once the rounds have shown a conflict. */
final class Mismatch {
    private static final int NAME_BYTES = 512;

    private final Collective collective;
    private final Rounds rounds;

    private Mismatch(Collective collective) {
        this.collective = collective;
        this.rounds = collective.rounds;
    }

    /** Returns the same fault on every member. If a failure has led one of them into a close or a shrink, it is that. */
    static Fault explain(Collective collective) {
        return new Mismatch(collective).explain();
    }

    private Fault explain() {
        LocalContext context = collective.context;
        long own = collective.steps.digest;
        collective.steps.digest = 0;
        Fault cause = collective.waitKind == WaitKind.CLOSE_OR_SHRINK ? context.unhandledFailure() : null;
        int failed = (int) greatest(cause == null ? -1 : cause.peer());
        long first = greatest(collective.rank == 0 ? own : Long.MIN_VALUE);
        int odd = (int) greatest(own == first ? 0 : collective.rank);
        String text = "rank %d called %s, while rank %d called %s"
                .formatted(context.worldRank(0), nameOn(0), context.worldRank(odd), nameOn(odd));
        return failed < 0
                ? new Fault(ErrorCode.COLLECTIVE_MISMATCH, text)
                : new Fault(ErrorCode.PEER_FAILED, "rank " + failed + " failed, and then " + text, failed);
    }

    private long greatest(long value) {
        rounds.startReduction(Long.BYTES, DataType.INT64, ReduceOp.MAX);
        rounds.data.words[0] = value;
        collective.steps.complete(rounds);
        return rounds.data.words[0];
    }

    private String nameOn(int member) {
        byte[] name = Arrays.copyOf(collective.describe().getBytes(UTF_8), NAME_BYTES);
        rounds.startBroadcast(NAME_BYTES, member);
        rounds.data.load(MemorySegment.ofArray(name), 0, 0, NAME_BYTES);
        collective.steps.complete(rounds);
        rounds.data.store(0, MemorySegment.ofArray(name), 0, NAME_BYTES);
        return new String(name, UTF_8).trim();
    }
}
