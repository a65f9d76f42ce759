package dev.yonder.services.storage;

import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import dev.yonder.core.Promise;
import dev.yonder.internal.WatchedRequest;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The failed single writes of a file that the program has not been told of. Thread-safe. */
final class UnreportedWrites {
    /** Every failure is counted, but only this many causes are kept. */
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

    /** Records that the program has the write's outcome, or a future of it. */
    private synchronized void markSeen(WriteRequest write) {
        if (write.failed && !write.seen) {
            count--;
            causes.remove(write);
        }
        write.seen = true;
    }

    /** Returns one fault that describes the unreported failures, if there are any. */
    synchronized Optional<Fault> summary() {
        Fault first = causes.values().stream().findFirst().orElse(latest);
        if (first == null || count <= 0) {
            return Optional.empty();
        }
        String text = count == 1
                ? "1 write failed, and nobody waited for it: "
                : count + " writes failed, and nobody waited for them; the first: ";
        return Optional.of(new Fault(first.code(), text + first.text()));
    }

    /** A single write's request. Until the program sees its failure, the file's force and close throw it. */
    final class WriteRequest implements Request<Long>, WatchedRequest {
        private final Promise<Long> result;

        // Guarded by the monitor of the enclosing object.
        boolean failed;
        boolean seen;

        WriteRequest(Promise<Long> result) {
            this.result = result;
        }

        @Override
        public Long await() {
            try {
                return result.await();
            } catch (YonderException e) {
                return askIfEnded(e);
            }
        }

        @Override
        public Long await(Duration timeout) {
            try {
                return result.await(timeout);
            } catch (YonderException e) {
                return askIfEnded(e);
            }
        }

        /** A timeout or an interrupt of the wait does not report the write's outcome. */
        private Long askIfEnded(YonderException ofWait) {
            if (!result.hasEnded()) {
                throw ofWait;
            }
            markSeen(this);
            return result.join();
        }

        @Override
        public boolean isDone() {
            return result.isDone();
        }

        @Override
        public CompletableFuture<Long> toCompletableFuture() {
            markSeen(this);
            return result.toCompletableFuture();
        }

        @Override
        public CompletableFuture<?> whenEnded() {
            return result.toCompletableFuture();
        }
    }
}
