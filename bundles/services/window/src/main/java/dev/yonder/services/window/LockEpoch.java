package dev.yonder.services.window;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** The epoch of a lock on one member, or on all. Its thread fills it in before it is opened; any thread may close it. */
final class LockEpoch extends Claim {
    /** Its entry in the table of its one member. */
    long entry;

    /** If not null, these stand in place of the one entry: one for each member, which is 0 where no lock is held. */
    long @Nullable [] entries;

    private final Locks locks;

    LockEpoch(Locks locks, Member[] members) {
        super(members);
        this.locks = locks;
    }

    @Override
    boolean covers(Member member) {
        return members.length > 1 || members[0] == member;
    }

    long entryAt(int index) {
        return entries == null ? entry : entries[index];
    }

    @Override
    boolean holds(long wanted) {
        return entries == null ? entry == wanted : Arrays.stream(entries).anyMatch(held -> held == wanted);
    }

    @Override
    public void close() {
        locks.unlock(this);
    }
}
