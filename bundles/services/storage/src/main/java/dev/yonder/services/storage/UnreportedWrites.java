package dev.yonder.services.storage;

import dev.yonder.core.Fault;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The failed single writes of a file that the program has not been told of. Thread-safe. */
final class UnreportedWrites {
    /** Every failure is counted, but only this many causes are kept. */
    private static final int KEPT = 1024;

    private final Map<Long, Fault> causes = new LinkedHashMap<>();
    private @Nullable Fault latest;
    private long added;
    private long count;

    /** Records a failure. Returns what to run, once, when the program has the write's outcome or a future of it. */
    synchronized Runnable add(Fault cause) {
        long number = added++;
        count++;
        latest = cause;
        if (causes.size() < KEPT) {
            causes.put(number, cause);
        }
        return () -> remove(number);
    }

    private synchronized void remove(long number) {
        count--;
        causes.remove(number);
    }

    /** Returns one fault that describes the unreported failures, if there are any. */
    synchronized Optional<Fault> summary() {
        Fault first = causes.values().stream().findFirst().orElse(latest);
        if (first == null || count == 0) {
            return Optional.empty();
        }
        String text = count == 1
                ? "1 write failed, and nobody waited for it: "
                : count + " writes failed, and nobody waited for them; the first: ";
        return Optional.of(new Fault(first.code(), text + first.text()));
    }
}
