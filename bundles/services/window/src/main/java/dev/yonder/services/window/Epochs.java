package dev.yonder.services.window;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import dev.yonder.services.window.Locks.LockEpoch;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * Which epochs are open on this rank, and which may open. An operation reads one word, {@link Member#access}. Every change
 * takes a mutex, and never waits while it has it. That is a spin lock, which costs half of what a monitor does.
 */
final class Epochs {
    private final WindowState site;
    private final Member[] everyone;
    private final Member self;
    private final AtomicInteger mutex = new AtomicInteger();

    // Set under the mutex, and cleared by the one thread that ends the epoch.
    private volatile boolean started;
    private volatile boolean exposed;

    // Written under the mutex.
    /** The head of a list of the epochs that have let operations through, until the last of those has ended. */
    private @Nullable Claim newest;
    /** The locks that are held or sought, and those of them that cover this rank. */
    private int locks;

    private int locksOnSelf;
    private int openCount;
    private long tickets;
    private boolean revoked;
    /** Whether a fence's epoch is open, and whether an operation has used it. */
    private boolean fenced;

    private boolean fenceUsed;

    Epochs(WindowState site) {
        this.site = site;
        everyone = site.members;
        self = everyone[site.rank];
    }

    private void enter() {
        if (!mutex.compareAndSet(0, 1)) {
            contend();
        }
    }

    private void contend() {
        do {
            Thread.yield();
        } while (mutex.get() != 0 || !mutex.compareAndSet(0, 1));
    }

    private void leave() {
        mutex.setRelease(0);
    }

    /** For an operation on a member that has no {@link Member#access}: lets it through in a fence's epoch, or throws. */
    void admit(Member member) {
        enter();
        try {
            site.checkUsable();
            if (fenced && !fenceUsed) {
                fenceUsed = true;
                add(everyone, 1);
            } else if (member.access == 0) {
                throw noEpoch(member);
            }
        } finally {
            leave();
        }
    }

    /** As {@link #admit}, for a flush. It does not use a fence's epoch, and waits even in a window that is revoked. */
    void admitFlush(Member member) {
        enter();
        try {
            site.checkOpen();
            if (!fenced && member.access == 0 && site.context.revocation() == null) {
                throw noEpoch(member);
            }
        } finally {
            leave();
        }
    }

    void checkAny() {
        site.checkOpen();
        if (openCount == 0 && !fenced && site.context.revocation() == null) {
            throw wrong("no epoch is open; call lock, lockAll, start or fence first");
        }
    }

    /**
     * Claims one target or all of them for a lock by the calling thread, and gives the claim its entry.
     *
     * @param table the lock of the one target, to be taken if it is free; or null
     * @return whether it was, and the epoch is open. If not, call {@link #open} or {@link #withdraw}
     */
    boolean beginLock(LockEpoch claim, boolean exclusive, @Nullable LockTable table) {
        enter();
        try {
            site.checkUsable();
            if (fenceUsed || started || exposed || newest != null) {
                checkLock(claim);
            }
            fenced = false;
            count(claim, 1);
            claim.entry = LockTable.entry(self.rank, ++tickets, exclusive);
            if (table == null || !table.tryTake(claim.entry)) {
                return false;
            }
            link(claim);
            return true;
        } finally {
            leave();
        }
    }

    private void checkLock(Claim claim) {
        checkNotFenced("lock");
        if (started) {
            throw wrong("cannot lock inside the epoch of start");
        }
        if (exposed && claim.covers(self)) {
            throw wrong("cannot lock this rank while it is exposed by post");
        }
        if (claim.members.length == 1 && claim.members[0].access == 0) {
            return;
        }
        for (Claim held = newest; held != null; held = held.older) {
            if (held.thread == claim.thread
                    && !held.ended
                    && (held.covers(claim.members[0]) || claim.covers(held.members[0]))) {
                throw new YonderException(
                        ErrorCode.ALREADY_LOCKED,
                        "this thread already holds a lock on "
                                + (held.members.length > 1 ? "every target" : "target " + held.members[0].rank));
            }
        }
    }

    private void count(LockEpoch claim, int change) {
        locks += change;
        if (claim.covers(self)) {
            locksOnSelf += change;
        }
    }

    /** Returns another entry for a shared lock. */
    long newSharedEntry() {
        enter();
        long ticket = ++tickets;
        leave();
        return LockTable.entry(self.rank, ticket, false);
    }

    /** Ends the claim of a lock that was never opened. */
    void withdraw(LockEpoch claim) {
        enter();
        count(claim, -1);
        leave();
    }

    /** Claims the one start that a rank may have, until {@link #endStart()}. */
    void beginStart() {
        enter();
        try {
            site.checkUsable();
            checkNotFenced("start");
            if (started || locks > 0) {
                throw wrong("cannot start inside the epoch of " + (started ? "another start" : "a lock"));
            }
            fenced = false;
            started = true;
        } finally {
            leave();
        }
    }

    void endStart() {
        started = false;
    }

    /** Lets operations through, now that the locks are held or the posts have come. */
    void open(Claim claim) {
        enter();
        try {
            site.checkUsable();
            link(claim);
        } finally {
            leave();
        }
    }

    /**
     * Stops an open epoch from letting operations through. Returns false if that has been done before.
     *
     * @param settled whether its operations have ended and none was lost. If not, it takes losses until {@link #endLosses}
     */
    boolean end(Claim claim, boolean settled) {
        enter();
        boolean first = !claim.ended;
        if (first) {
            claim.ended = true;
            add(claim.members, -1);
            if (claim instanceof LockEpoch lock) {
                count(lock, -1);
            }
            if (settled) {
                unlink(claim);
            }
        }
        leave();
        return first;
    }

    /** Returns what an ended epoch has lost, once its operations have ended. */
    LossReport endLosses(Claim claim) {
        enter();
        unlink(claim);
        leave();
        return site.losses.end(claim);
    }

    private void link(Claim claim) {
        if (newest != null) {
            claim.older = newest;
            newest.newer = claim;
        }
        newest = claim;
        add(claim.members, 1);
    }

    private void unlink(Claim claim) {
        Claim older = claim.older;
        Claim newer = claim.newer;
        if (newer == null) {
            newest = older;
        } else {
            newer.older = older;
            claim.newer = null;
        }
        if (older != null) {
            older.newer = newer;
            claim.older = null;
        }
    }

    /**
     * Records a lost operation in the epoch of its thread's own lock on the target. Without one, it may belong to any epoch
     * there. Returns what {@link Losses#add} does.
     */
    Runnable lose(Member target, Thread issuer, Fault fault) {
        List<Losses.Account> any = new ArrayList<>();
        List<Losses.Account> own = new ArrayList<>();
        enter();
        try {
            for (Claim claim = newest; claim != null; claim = claim.older) {
                if (claim.covers(target)) {
                    (claim.thread == issuer ? own : any).add(claim);
                }
            }
            List<Losses.Account> accounts = !own.isEmpty() ? own : !any.isEmpty() ? any : List.of(site.losses.fenced);
            return site.losses.add(accounts, target.rank, fault);
        } finally {
            leave();
        }
    }

    /** Sends every later operation the slow way, which refuses it. */
    void revoke() {
        enter();
        revoked = true;
        add(everyone, 0);
        leave();
    }

    void beginExposure() {
        enter();
        try {
            site.checkUsable();
            checkNotFenced("post");
            if (exposed) {
                throw wrong("cannot post while an earlier exposure is open");
            }
            if (locksOnSelf > 0) {
                throw wrong("cannot post while this rank has itself locked");
            }
            fenced = false;
            exposed = true;
        } finally {
            leave();
        }
    }

    void endExposure() {
        exposed = false;
    }

    void checkFence() {
        site.checkOpen();
        if (exposed || started || locks > 0) {
            throw wrong("cannot fence inside "
                    + (exposed ? "an exposure" : started ? "the epoch of start" : "the epoch of a lock"));
        }
    }

    /** Ends the last fence's epoch, and opens the next if this fence succeeded. */
    void fenced(boolean succeeded) {
        enter();
        if (fenceUsed) {
            fenceUsed = false;
            add(everyone, -1);
        }
        fenced = succeeded && !started && locks == 0;
        leave();
    }

    /** Returns the open epochs, newest first. */
    List<Claim> stillOpen() {
        List<Claim> open = new ArrayList<>();
        enter();
        try {
            for (Claim claim = newest; claim != null; claim = claim.older) {
                open.add(claim);
            }
            return open;
        } finally {
            leave();
        }
    }

    private void checkNotFenced(String call) {
        if (fenceUsed) {
            throw wrong("cannot " + call + " while operations wait for a fence; call fence first");
        }
    }

    private void add(Member[] members, int change) {
        openCount += change;
        if (members.length == 1) {
            // Spares the commonest case the code of a loop.
            add(members[0], change);
        } else {
            for (Member member : members) {
                add(member, change);
            }
        }
    }

    private void add(Member member, int change) {
        member.access = revoked ? 0 : member.access + change;
    }

    private static YonderException noEpoch(Member member) {
        return wrong("no epoch is open on target " + member.rank + "; call lock, lockAll, start or fence first");
    }

    private static YonderException wrong(String text) {
        return new YonderException(ErrorCode.WRONG_EPOCH, text);
    }
}
