package dev.yonder.launcher.embed;

import dev.yonder.ErrorCode;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.internal.Joiner;
import dev.yonder.settings.Settings;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Implements {@code Yonder.Builder}. All joins of a process share one member, and each start makes another. */
public final class EmbeddedProvider implements Joiner {
    private static final Object JOIN_LOCK = new Object();

    /** The member of the latest join, which may have stopped. Guarded by {@link #JOIN_LOCK}. */
    private static @Nullable EmbeddedMember joined;

    @Override
    public Yonder join(Map<String, String> settings, byte @Nullable [] key, Yonder.@Nullable Allgather allgather) {
        MemberOptions options = MemberOptions.of(settings, key, allgather);
        synchronized (JOIN_LOCK) {
            EmbeddedMember previous = joined;
            if (previous != null) {
                Optional<Yonder> lease = previous.anotherLease(options);
                if (lease.isPresent()) {
                    return lease.get();
                }
                previous.awaitStop();
            }
            LaunchSettings resolved = options.forJoin();
            if (previous != null && allgather == null) {
                refuseRejoin(previous, resolved.core());
            }
            EmbeddedMember member = new EmbeddedMember(resolved, allgather);
            joined = member;
            return member.newLease();
        }
    }

    private static void refuseRejoin(EmbeddedMember previous, Settings wanted) {
        Settings left = previous.settings.core();
        if (previous.size > 1
                && !previous.wasOut
                && left.bootstrap().equals(wanted.bootstrap())
                && left.root().equals(wanted.root())) {
            throw new YonderException(
                    ErrorCode.CLOSED,
                    "rank %d left its job of %d ranks when its last lease closed, and cannot join again; keep one lease open"
                            .formatted(previous.rank, previous.size));
        }
    }

    @Override
    public Yonder start(Map<String, String> settings, byte @Nullable [] key, Yonder.@Nullable Allgather allgather) {
        return new EmbeddedMember(MemberOptions.of(settings, key, allgather).forStart(), allgather).newLease();
    }

    @Override
    public void run(Map<String, String> settings, byte @Nullable [] key, int size, Consumer<Yonder> rank) {
        InProcessJob.run(MemberOptions.of(settings, key, null), size, rank);
    }
}
