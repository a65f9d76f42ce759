package dev.yonder.services.storage;

import dev.yonder.core.Fault;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The single writes of a file that have failed, and whose requests nobody has asked. Thread-safe. */
final class UnseenWrites {
    /** All are counted, but only so many causes are kept. */
    private static final int KEPT = 1024;

    private final Map<WriteRequest, Fault> causes = new LinkedHashMap<>();
    private @Nullable Fault latest;
    private long count;

    synchronized void fail(WriteRequest write, Fault cause) {
        write.failed = true;
        if (!write.seen) {
            count++;
            latest = cause;
            if (causes.size() < KEPT) {
                causes.put(write, cause);
            }
        }
    }

    /** Notes that the program has the write's outcome, or a future of it. */
    synchronized void see(WriteRequest write) {
        if (write.failed && !write.seen) {
            count--;
            causes.remove(write);
        }
        write.seen = true;
    }

    /** Names them, if there are any. */
    synchronized Optional<Fault> summary() {
        return Optional.ofNullable(
                        causes.isEmpty() ? latest : causes.values().iterator().next())
                .filter(_ -> count > 0)
                .map(first -> new Fault(
                        first.code(),
                        (count == 1
                                        ? "1 write failed, and nobody waited for it: "
                                        : count + " writes failed, and nobody waited for them; the first: ")
                                + first.text()));
    }
}
