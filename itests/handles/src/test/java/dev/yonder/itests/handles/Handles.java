package dev.yonder.itests.handles;

import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.handle.Handle;
import dev.yonder.handle.Registration;
import dev.yonder.harness.Failures;
import dev.yonder.harness.Rank;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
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

    /** Returns how much of Yonder's shared memory this process has in its page tables. */
    static long sharedBytes() throws IOException {
        long kibibytes = 0;
        boolean ours = false;
        for (String line : Files.readAllLines(Path.of("/proc/self/smaps"))) {
            ours = line.matches("[0-9a-f]+-.*") ? line.contains("memfd:yonder-window") : ours;
            kibibytes += ours && line.startsWith("Rss:") ? Long.parseLong(line.replaceAll("\\D", "")) : 0;
        }
        return kibibytes << 10;
    }

    /** Returns a value for core.ports that starts with a free port, below those that the kernel hands out. */
    static String freePorts(int count) {
        for (int first = 20_000 + (int) (ProcessHandle.current().pid() % 1000) * 10; ; first += count) {
            try (ServerSocket _ = new ServerSocket(first, 1, InetAddress.getLoopbackAddress())) {
                return first + "-" + (first + count - 1);
            } catch (IOException _) {
                // The next may be free.
            }
        }
    }
}
