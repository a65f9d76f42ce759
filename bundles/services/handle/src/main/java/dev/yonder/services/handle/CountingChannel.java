package dev.yonder.services.handle;

import dev.yonder.core.Completion;
import dev.yonder.core.Fault;
import dev.yonder.core.Lease;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** A channel to a file or with notices, whose transfers end apart from its route's order. It keeps those under way. Thread-safe. */
final class CountingChannel extends HandleChannel {
    private final Set<Part> underWay = ConcurrentHashMap.newKeySet();
    private final AtomicReference<@Nullable Fault> firstFault = new AtomicReference<>();

    private final class Part implements Completion {
        @Override
        public void succeed(long result) {
            underWay.remove(this);
            if (!lease.progress().holdsLock()) {
                lease.progress().signal();
            }
        }

        @Override
        public void fail(Fault fault) {
            firstFault.compareAndSet(null, fault);
            succeed(0);
        }
    }

    CountingChannel(Lease lease, RankHandle handle) {
        super(lease, handle);
    }

    @Override
    void move(boolean isPut, MemorySegment buffer, long at) {
        Part part = new Part();
        underWay.add(part);
        try {
            handle.start(isPut, buffer, null, at, part);
        } catch (RuntimeException e) {
            part.succeed(0);
            throw e;
        }
    }

    @Override
    void await(boolean onlyBuffers) {
        for (Part part : List.copyOf(underWay)) {
            lease.progress().await(() -> !underWay.contains(part));
        }
        Fault fault = firstFault.get();
        if (fault != null) {
            throw fault.exception();
        }
    }
}
