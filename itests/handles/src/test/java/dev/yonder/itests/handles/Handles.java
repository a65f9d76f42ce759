package dev.yonder.itests.handles;

import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.handle.Handle;
import dev.yonder.handle.Registration;
import dev.yonder.harness.Failures;
import dev.yonder.harness.Rank;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.stream.IntStream;
import org.junit.jupiter.api.function.Executable;

/** What the tests of handles share. */
final class Handles {
    /** The ranks of one JVM share the common pool, so a call that blocks gets a thread of its own. */
    static final Executor NEW_THREAD = work -> Thread.ofPlatform().daemon().start(work);

    private Handles() {}

    /** Collective: returns every rank's handle, by way of its bytes. */
    static List<Handle> exchange(Rank rank, Registration mine) {
        byte[] all = new byte[rank.size() * Handle.BYTES];
        rank.communicator().allgather(MemorySegment.ofArray(mine.handle().toBytes()), MemorySegment.ofArray(all));
        return IntStream.range(0, rank.size())
                .mapToObj(owner -> Handle.fromBytes(
                        rank.yonder(), Arrays.copyOfRange(all, owner * Handle.BYTES, (owner + 1) * Handle.BYTES)))
                .toList();
    }

    /** Collective: returns the handle of the next rank in the ring. */
    static Handle ofNext(Rank rank, Registration mine) {
        return exchange(rank, mine).get(rank.next());
    }

    static YonderException assertFailsSaying(ErrorCode code, String text, Executable call) {
        YonderException failure = Failures.assertFails(code, call);
        assertTrue(failure.getMessage().contains(text), failure::toString);
        return failure;
    }
}
