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
 * Tracks the open epochs of a window on this rank, and refuses calls that conflict with them. An operation reads only
 * {@link WindowPeer#openEpochs}. Every change holds a spin lock, which costs half as much as a monitor. No method
 * blocks while holding it.
 */
final class Epochs {
    private final WindowState window;
    private final WindowPeer[] allPeers;
    private final WindowPeer self;
    private final AtomicInteger mutex = new AtomicInteger();

    // These are set while holding the mutex, and cleared by the thread that ends the epoch.
    private volatile boolean started;
    private volatile boolean exposed;

    // Writers of the remaining fields hold the mutex.
    /** The head of the list of opened epochs. An epoch stays in it until its last operation has completed. */
    private @Nullable AccessEpoch newest;
    /** The number of locks that are held or requested, and of those that include this rank. */
    private int locks;

    private int locksOnSelf;
    private int openCount;
    private long tickets;
    private boolean revoked;
    /** Whether a fence's epoch is open, and whether an operation has used it. */
    private boolean fenced;

    private boolean fenceUsed;

    Epochs(WindowState window) {
        this.window = window;
        allPeers = window.peers;
        self = allPeers[window.rank];
    }

    private void lockMutex() {
        if (!mutex.compareAndSet(0, 1)) {
            lockContended();
        }
    }

    private void lockContended() {
        int pauses = 0;
        do {
            window.engine.pause(pauses++);
        } while (mutex.get() != 0 || !mutex.compareAndSet(0, 1));
    }

    private void unlockMutex() {
        mutex.setRelease(0);
    }

    /** The slow path of an operation. The first one after a fence opens all peers; outside any epoch it throws. */
    void admit(WindowPeer peer) {
        lockMutex();
        try {
            window.checkUsable();
            if (fenced && !fenceUsed) {
                fenceUsed = true;
                add(allPeers, 1);
            } else if (peer.openEpochs == 0) {
                throw noEpoch(peer);
            }
        } finally {
            unlockMutex();
        }
    }

    /** As {@link #admit}, for a flush. It does not mark a fence's epoch as used, and accepts a revoked window. */
    void checkFlush(WindowPeer peer) {
        lockMutex();
        try {
            window.checkOpen();
            if (!fenced && peer.openEpochs == 0 && window.context.revocation() == null) {
                throw noEpoch(peer);
            }
        } finally {
            unlockMutex();
        }
    }

    void checkAnyOpen() {
        window.checkOpen();
        if (openCount == 0 && !fenced && window.context.revocation() == null) {
            throw wrongEpoch("no epoch is open; call lock, lockAll, start or fence first");
        }
    }

    /**
     * Checks and records the calling thread's request to lock one target or all, and sets the epoch's entry.
     *
     * @param table the only target's lock, which is taken if it is free; or null
     * @return whether the lock was taken and the epoch is open. If not, call {@link #open} or {@link #withdraw}
     */
    boolean beginLock(LockEpoch epoch, boolean exclusive, @Nullable LockTable table) {
        lockMutex();
        try {
            window.checkUsable();
            if (fenceUsed || started || exposed || newest != null) {
                checkLock(epoch);
            }
            fenced = false;
            count(epoch, 1);
            epoch.entry = LockTable.entry(self.rank, ++tickets, exclusive);
            if (table == null || !table.tryTake(epoch.entry)) {
                return false;
            }
            link(epoch);
            return true;
        } finally {
            unlockMutex();
        }
    }

    private void checkLock(AccessEpoch epoch) {
        checkNotFenced("lock");
        if (started) {
            throw wrongEpoch("cannot lock inside the epoch of start");
        }
        if (exposed && epoch.covers(self)) {
            throw wrongEpoch("cannot lock this rank while it is exposed by post");
        }
        if (epoch.peers.length == 1 && epoch.peers[0].openEpochs == 0) {
            return;
        }
        for (AccessEpoch held = newest; held != null; held = held.older) {
            if (held.thread == epoch.thread
                    && !held.ended
                    && (held.covers(epoch.peers[0]) || epoch.covers(held.peers[0]))) {
                String target = held.peers.length > 1 ? "every target" : "target " + held.peers[0].rank;
                throw new YonderException(ErrorCode.ALREADY_LOCKED, "this thread already holds a lock on " + target);
            }
        }
    }

    private void count(LockEpoch epoch, int change) {
        locks += change;
        if (epoch.covers(self)) {
            locksOnSelf += change;
        }
    }

    /** Returns a new entry for a shared lock. */
    long newSharedEntry() {
        lockMutex();
        long ticket = ++tickets;
        unlockMutex();
        return LockTable.entry(self.rank, ticket, false);
    }

    /** Undoes {@link #beginLock} for an epoch that was never opened. */
    void withdraw(LockEpoch epoch) {
        lockMutex();
        count(epoch, -1);
        unlockMutex();
    }

    /** Records a start until {@link #endStart()}. A rank may have only one at a time. */
    void beginStart() {
        lockMutex();
        try {
            window.checkUsable();
            checkNotFenced("start");
            if (started || locks > 0) {
                throw wrongEpoch("cannot start inside the epoch of " + (started ? "another start" : "a lock"));
            }
            fenced = false;
            started = true;
        } finally {
            unlockMutex();
        }
    }

    void endStart() {
        started = false;
    }

    /** Allows operations, once the locks are held or the posts have arrived. */
    void open(AccessEpoch epoch) {
        lockMutex();
        try {
            window.checkUsable();
            link(epoch);
        } finally {
            unlockMutex();
        }
    }

    /**
     * Stops an epoch from allowing operations. Returns false if it has already been stopped.
     *
     * @param clean whether its operations all succeeded. If not, it collects losses until {@link #endLosses}
     */
    boolean end(AccessEpoch epoch, boolean clean) {
        lockMutex();
        boolean first = !epoch.ended;
        if (first) {
            epoch.ended = true;
            add(epoch.peers, -1);
            if (epoch instanceof LockEpoch lockEpoch) {
                count(lockEpoch, -1);
            }
            if (clean) {
                unlink(epoch);
            }
        }
        unlockMutex();
        return first;
    }

    /** Returns an ended epoch's losses. Its operations must have completed. */
    LossReport endLosses(AccessEpoch epoch) {
        lockMutex();
        unlink(epoch);
        unlockMutex();
        return window.losses.end(epoch);
    }

    private void link(AccessEpoch epoch) {
        if (newest != null) {
            epoch.older = newest;
            newest.newer = epoch;
        }
        newest = epoch;
        add(epoch.peers, 1);
    }

    private void unlink(AccessEpoch epoch) {
        AccessEpoch older = epoch.older;
        AccessEpoch newer = epoch.newer;
        if (newer == null) {
            newest = older;
        } else {
            newer.older = older;
            epoch.newer = null;
        }
        if (older != null) {
            older.newer = newer;
            epoch.older = null;
        }
    }

    /**
     * Records a lost operation in the issuing thread's own epoch on the target. If that thread has none, it records it
     * in every epoch on the target, or else in the fence's. Returns the result of {@link Losses#add}.
     */
    Runnable recordLoss(WindowPeer target, Thread issuer, Fault fault) {
        List<Losses.EpochLosses> any = new ArrayList<>();
        List<Losses.EpochLosses> own = new ArrayList<>();
        lockMutex();
        try {
            for (AccessEpoch epoch = newest; epoch != null; epoch = epoch.older) {
                if (epoch.covers(target)) {
                    (epoch.thread == issuer ? own : any).add(epoch);
                }
            }
            List<Losses.EpochLosses> epochs =
                    !own.isEmpty() ? own : !any.isEmpty() ? any : List.of(window.losses.ofFence);
            return window.losses.add(epochs, target.rank, fault);
        } finally {
            unlockMutex();
        }
    }

    /** Sends every later operation to {@link #admit}, which throws the revocation. */
    void revoke() {
        lockMutex();
        revoked = true;
        add(allPeers, 0);
        unlockMutex();
    }

    void beginExposure() {
        lockMutex();
        try {
            window.checkUsable();
            checkNotFenced("post");
            if (exposed) {
                throw wrongEpoch("cannot post while an earlier exposure is open");
            }
            if (locksOnSelf > 0) {
                throw wrongEpoch("cannot post while this rank has itself locked");
            }
            fenced = false;
            exposed = true;
        } finally {
            unlockMutex();
        }
    }

    void endExposure() {
        exposed = false;
    }

    void checkFence() {
        window.checkOpen();
        if (exposed || started || locks > 0) {
            throw wrongEpoch("cannot fence inside "
                    + (exposed ? "an exposure" : started ? "the epoch of start" : "the epoch of a lock"));
        }
    }

    /** Ends the last fence's epoch, and opens the next if this fence succeeded. */
    void endFence(boolean succeeded) {
        lockMutex();
        if (fenceUsed) {
            fenceUsed = false;
            add(allPeers, -1);
        }
        fenced = succeeded && !started && locks == 0;
        unlockMutex();
    }

    /** Returns the open epochs, newest first. */
    List<AccessEpoch> listOpen() {
        List<AccessEpoch> open = new ArrayList<>();
        lockMutex();
        try {
            for (AccessEpoch epoch = newest; epoch != null; epoch = epoch.older) {
                open.add(epoch);
            }
            return open;
        } finally {
            unlockMutex();
        }
    }

    private void checkNotFenced(String call) {
        if (fenceUsed) {
            throw wrongEpoch("cannot " + call + " while operations wait for a fence; call fence first");
        }
    }

    private void add(WindowPeer[] peers, int change) {
        openCount += change;
        if (peers.length == 1) {
            // The most common case avoids the loop, which keeps its compiled code small.
            add(peers[0], change);
        } else {
            for (WindowPeer peer : peers) {
                add(peer, change);
            }
        }
    }

    private void add(WindowPeer peer, int change) {
        peer.openEpochs = revoked ? 0 : peer.openEpochs + change;
    }

    private static YonderException noEpoch(WindowPeer peer) {
        return wrongEpoch("no epoch is open on target " + peer.rank + "; call lock, lockAll, start or fence first");
    }

    private static YonderException wrongEpoch(String text) {
        return new YonderException(ErrorCode.WRONG_EPOCH, text);
    }
}
