package dev.yonder.core.member;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntPredicate;
import java.util.function.IntUnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The serials of the failed peers that this rank's program has been told of by an error, until a shrink leaves them out. Thread-safe. */
public final class ReportedFailures {
    private final IntUnaryOperator serialOfRank;
    private final Map<Integer, Fault> byPeer = new ConcurrentHashMap<>();
    private final AtomicLong count = new AtomicLong();
    private volatile Set<Integer> shrunkAway = Set.of();

    /** Takes the member that a failure means if it names only a rank, as one does that has been thrown. */
    ReportedFailures(IntUnaryOperator serialOfRank) {
        this.serialOfRank = serialOfRank;
    }

    /** Records the fault that a call or an operation has ended with, if it is a peer's failure. */
    public void add(Fault fault) {
        if (fault.code() == ErrorCode.PEER_FAILED && fault.peer() >= 0) {
            int serial = fault.serial() >= 0 ? fault.serial() : serialOfRank.applyAsInt(fault.peer());
            byPeer.putIfAbsent(serial, new Fault(fault.code(), fault.text(), fault.peer(), serial));
            count.incrementAndGet();
        }
    }

    /** Adds a fault, and returns its exception. */
    public YonderException report(Fault fault) {
        add(fault);
        return fault.exception();
    }

    /** Returns how often a failure has been added. */
    public long count() {
        return count.get();
    }

    /** Returns the failure of one of the chosen peers, or null. */
    public @Nullable Fault find(IntPredicate peers) {
        for (Fault fault : byPeer.values()) {
            if (peers.test(fault.serial())) {
                return fault;
            }
        }
        return null;
    }

    public synchronized void markShrunkAway(List<Integer> peers) {
        peers.forEach(byPeer::remove);
        shrunkAway = Stream.concat(shrunkAway.stream(), peers.stream()).collect(Collectors.toUnmodifiableSet());
    }

    /** Returns the peers that shrinks have left out so far. The set never changes. */
    public Set<Integer> shrunkAway() {
        return shrunkAway;
    }
}
