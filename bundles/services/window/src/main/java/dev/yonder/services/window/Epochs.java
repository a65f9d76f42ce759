package dev.yonder.services.window;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.progress.Fault;
import dev.yonder.window.Epoch;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Which epochs are open on this rank, and which may open. An operation reads one word; every change takes this object's
 * monitor, and never waits while it has it.
 */
final class Epochs {
    private static final VarHandle ACCESS = MethodHandles.arrayElementVarHandle(int[].class);

    /** For each target, the epochs that let operations through. */
    private final int[] access;

    private final Site site;
    private final int[] everyone;
    private final Set<Claim> claims = new LinkedHashSet<>();
    /** The epochs that have let operations through, until the last of those has ended. */
    private final Set<Claim> covering = new HashSet<>();

    private final Map<Thread, List<Claim>> locksByThread = new HashMap<>();
    private Fence fence = Fence.NONE;
    private boolean started;
    private boolean exposed;
    private boolean revoked;
    private volatile int openCount;

    private enum Fence {
        NONE,
        UNUSED,
        USED
    }

    /** An epoch from the moment it is asked for. */
    final class Claim {
        final int[] members;
        final Losses.Account losses = new Losses.Account();
        private final boolean lock;
        private final Thread thread = Thread.currentThread();
        private @Nullable Epoch epoch;

        private Claim(int[] members, boolean lock) {
            this.members = members;
            this.lock = lock;
        }

        private boolean covers(int member) {
            return members.length == everyone.length || IntStream.of(members).anyMatch(other -> other == member);
        }
    }

    Epochs(Site site) {
        this.site = site;
        access = new int[site.context.size()];
        everyone = IntStream.range(0, site.context.size()).toArray();
    }

    int[] everyone() {
        return everyone;
    }

    /** Says whether operations on the target pass at once. They do not once the window is revoked. */
    boolean isOpen(int target) {
        int[] counts = access;
        return target >= 0 && target < counts.length && (int) ACCESS.getVolatile(counts, target) > 0;
    }

    /** Lets an operation on a target through, or throws. */
    void check(int target) {
        if (!isOpen(target)) {
            checkSlowly(target, true);
        }
    }

    /** As {@link #check}, for a flush. It does not use a fence's epoch, and waits even in a window that is revoked. */
    void checkFlush(int target) {
        if (!isOpen(target)) {
            checkSlowly(target, false);
        }
    }

    private synchronized void checkSlowly(int target, boolean operation) {
        site.checkOpen();
        site.context.checkRank("target", target);
        if (operation) {
            site.checkUsable();
        } else if (site.context.revocation() != null) {
            return;
        }
        if (fence == Fence.UNUSED && operation) {
            fence = Fence.USED;
            add(everyone, 1);
        } else if (fence == Fence.NONE && !isOpen(target)) {
            throw wrong("no epoch is open on target " + target + "; call lock, lockAll, start or fence first");
        }
    }

    void checkAny() {
        site.checkOpen();
        if (openCount == 0) {
            checkFlushOfFence();
        }
    }

    private synchronized void checkFlushOfFence() {
        if (fence == Fence.NONE && openCount == 0 && site.context.revocation() == null) {
            throw wrong("no epoch is open; call lock, lockAll, start or fence first");
        }
    }

    /** Claims one target or all of them for a lock by the calling thread. */
    synchronized Claim claimLock(int[] members) {
        checkNotFenced("lock");
        if (started) {
            throw wrong("cannot lock inside the epoch of start");
        }
        Claim claim = new Claim(members, true);
        if (exposed && claim.covers(site.context.rank())) {
            throw wrong("cannot lock this rank while it is exposed by post");
        }
        for (Claim held : locksByThread.getOrDefault(claim.thread, List.of())) {
            if (held.covers(members[0]) || claim.covers(held.members[0])) {
                throw new YonderException(
                        ErrorCode.ALREADY_LOCKED,
                        "this thread already holds a lock on "
                                + (held.members.length > 1 ? "every target" : "target " + held.members[0]));
            }
        }
        locksByThread.computeIfAbsent(claim.thread, _ -> new ArrayList<>()).add(claim);
        return begin(claim);
    }

    synchronized Claim claimStart(int[] members) {
        checkNotFenced("start");
        if (!claims.isEmpty()) {
            throw wrong("cannot start inside the epoch of " + (started ? "another start" : "a lock"));
        }
        started = true;
        return begin(new Claim(members, false));
    }

    private Claim begin(Claim claim) {
        fence = Fence.NONE;
        claims.add(claim);
        return claim;
    }

    /** Lets operations through, now that the locks are held or the posts have come. */
    synchronized void open(Claim claim, Epoch epoch) {
        site.checkUsable();
        claim.epoch = epoch;
        covering.add(claim);
        add(claim.members, 1);
    }

    /** Ends a claim, whether or not it was opened. One that was still takes losses until {@link #endLosses}. */
    synchronized void end(Claim claim) {
        claims.remove(claim);
        if (claim.epoch != null) {
            add(claim.members, -1);
        }
        if (claim.lock) {
            locksByThread.computeIfPresent(
                    claim.thread, (_, held) -> held.remove(claim) && held.isEmpty() ? null : held);
        } else {
            started = false;
        }
    }

    /** Returns what an ended epoch has lost, once its operations have ended. */
    synchronized Losses.Report endLosses(Claim claim) {
        covering.remove(claim);
        return site.losses.end(claim.losses);
    }

    /**
     * Records a lost operation in the epoch of its thread's own lock on the target. Without one, it may belong to any epoch
     * there. Returns what {@link Losses#add} does.
     */
    synchronized Runnable lose(int target, Thread issuer, Fault fault) {
        List<Claim> open =
                covering.stream().filter(claim -> claim.covers(target)).toList();
        boolean hasOwn = open.stream().anyMatch(claim -> claim.thread == issuer);
        List<Losses.Account> accounts = open.stream()
                .filter(claim -> !hasOwn || claim.thread == issuer)
                .map(claim -> claim.losses)
                .toList();
        return site.losses.add(accounts.isEmpty() ? List.of(site.losses.fenced) : accounts, target, fault);
    }

    /** Sends every later operation the slow way, which refuses it. */
    synchronized void revoke() {
        revoked = true;
        for (int member : everyone) {
            ACCESS.setRelease(access, member, 0);
        }
    }

    synchronized void beginExposure() {
        checkNotFenced("post");
        if (exposed) {
            throw wrong("cannot post while an earlier exposure is open");
        }
        if (claims.stream().anyMatch(claim -> claim.lock && claim.covers(site.context.rank()))) {
            throw wrong("cannot post while this rank has itself locked");
        }
        fence = Fence.NONE;
        exposed = true;
    }

    synchronized void endExposure() {
        exposed = false;
    }

    synchronized void checkFence() {
        site.checkOpen();
        if (exposed || !claims.isEmpty()) {
            throw wrong("cannot fence inside "
                    + (exposed ? "an exposure" : started ? "the epoch of start" : "the epoch of a lock"));
        }
    }

    /** Ends the last fence's epoch, and opens the next if this fence succeeded. */
    synchronized void fenced(boolean succeeded) {
        if (fence == Fence.USED) {
            add(everyone, -1);
        }
        fence = succeeded && claims.isEmpty() ? Fence.UNUSED : Fence.NONE;
    }

    /** Returns the epochs that are open, newest first. */
    synchronized List<Epoch> stillOpen() {
        List<Epoch> open = new ArrayList<>();
        for (Claim claim : claims) {
            if (claim.epoch != null) {
                open.addFirst(claim.epoch);
            }
        }
        return open;
    }

    private void checkNotFenced(String call) {
        site.checkUsable();
        if (fence == Fence.USED) {
            throw wrong("cannot " + call + " while operations wait for a fence; call fence first");
        }
    }

    @SuppressWarnings("NonAtomicVolatileUpdate") // Only under the monitor.
    private void add(int[] members, int change) {
        for (int member : members) {
            ACCESS.setRelease(access, member, revoked ? 0 : access[member] + change);
        }
        openCount += change;
    }

    private static YonderException wrong(String text) {
        return new YonderException(ErrorCode.WRONG_EPOCH, text);
    }
}
