package dev.yonder.core.member;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.IntFunction;
import java.util.function.IntPredicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The ranks of the job and what is known of them. Read on any thread; changed under the role. */
public final class PeerTable {
    private final int rank;
    private final List<Member> identities;
    private final IntFunction<String> names;
    private final AtomicReferenceArray<@Nullable Fault> faults;
    private final Set<Integer> ended = ConcurrentHashMap.newKeySet();
    private final Set<Integer> disputed = ConcurrentHashMap.newKeySet();
    private final Set<Integer> leaving = ConcurrentHashMap.newKeySet();
    /** Failed peers that this rank's program has run into, until a shrink leaves them out. */
    private final Map<Integer, Fault> met = new ConcurrentHashMap<>();

    private final AtomicLong timesMet = new AtomicLong();
    private volatile Set<Integer> shrunkAway = Set.of();
    private final Queue<Suspicion> suspicions = new ConcurrentLinkedQueue<>();
    private final AtomicInteger failures = new AtomicInteger();
    private final AtomicLong ids = new AtomicLong();
    private volatile boolean memoryShared;
    private volatile boolean windowShared;

    /** A reason to fail a peer, on its way to the failure detector. */
    public record Suspicion(int peer, FailureCause cause) {}

    /** Keeps the list, which must not change. */
    public PeerTable(int rank, List<Member> identities) {
        this(rank, identities, peer -> "rank " + peer);
    }

    /** For processes that are not a job's ranks, and go by other names. */
    public PeerTable(int rank, List<Member> identities, IntFunction<String> names) {
        this.names = names;
        this.rank = rank;
        this.identities = identities;
        faults = new AtomicReferenceArray<>(identities.size());
    }

    public int rank() {
        return rank;
    }

    public int size() {
        return identities.size();
    }

    /** Names a peer, or this rank, in a message. */
    public String name(int peer) {
        return names.apply(peer);
    }

    public Member identity(int peer) {
        return identities.get(peer);
    }

    /** Says whether the peer's process number means the same here. */
    public boolean isNeighbour(int peer) {
        return identity(peer).process().space().equals(identity(rank).process().space());
    }

    /** Returns an id that no rank of the job has had or will have: for a context, a port or a region. */
    public long newId() {
        return (rank + 1L) << 42 | ids.incrementAndGet();
    }

    public boolean hasFailed(int peer) {
        return faults.get(peer) != null;
    }

    public @Nullable Fault faultOf(int peer) {
        return faults.get(peer);
    }

    /** Returns how many peers have failed. */
    public int failures() {
        return failures.get();
    }

    /** Says whether a peer can no longer touch memory here. True a moment before {@link #hasFailed}. */
    public boolean hasEnded(int peer) {
        return !ended.isEmpty() && ended.contains(peer);
    }

    /** Says whether a rank is closing its last lease. It still serves, but makes no more calls. */
    public boolean isLeaving(int peer) {
        return !leaving.isEmpty() && leaving.contains(peer);
    }

    /** Any thread: says that a transport that shares memory has run, so the peers that it reaches may map this rank's. */
    public void noteMemoryShared() {
        memoryShared = true;
    }

    /** Any thread: says that a shared window has been made, which neighbours map whatever their transport. */
    public void noteWindowShared() {
        windowShared = true;
    }

    /** Shared memory's links do not leave a network namespace, so a cut between two of those is no reason to kill. */
    public boolean mayMapMemory(int peer) {
        return isNeighbour(peer)
                && (windowShared
                        || (memoryShared
                                && identity(peer)
                                        .network()
                                        .equals(identity(rank).network())));
    }

    /** Under the role: hands a peer to the failure detector, which acts in this turn or the next. */
    public void suspect(int peer, FailureCause cause) {
        suspicions.add(new Suspicion(peer, cause));
    }

    public Queue<Suspicion> suspicions() {
        return suspicions;
    }

    public void markLeaving(int peer) {
        leaving.add(peer);
    }

    public void markDisputed(int peer) {
        disputed.add(peer);
    }

    /** Says whether a peer has failed for this rank alone, so that the others will not hear of it. */
    public boolean isDisputed(int peer) {
        return disputed.contains(peer);
    }

    /** Any thread: says that a call or an operation of this rank has ended with the fault. Only a peer's failure counts. */
    public void markMet(Fault fault) {
        if (fault.code() == ErrorCode.PEER_FAILED && fault.peer() >= 0) {
            met.putIfAbsent(fault.peer(), fault);
            timesMet.incrementAndGet();
        }
    }

    /** Any thread: returns the exception for a fault that the program gets, and marks it as met. */
    public YonderException report(Fault fault) {
        markMet(fault);
        return fault.exception();
    }

    /** Returns a count that grows whenever this rank runs into a failed peer. */
    public long timesMet() {
        return timesMet.get();
    }

    /** Any thread: says that a shrink has left these peers out. */
    public synchronized void markShrunkAway(List<Integer> peers) {
        peers.forEach(met::remove);
        shrunkAway = Stream.concat(shrunkAway.stream(), peers.stream()).collect(Collectors.toUnmodifiableSet());
    }

    /** Returns the peers that shrinks have left out so far. The set never changes. */
    public Set<Integer> shrunkAway() {
        return shrunkAway;
    }

    /** Returns the failure of one of some peers that this rank has run into and has not shrunk away since, or null. */
    public @Nullable Fault failureMet(IntPredicate peers) {
        for (Fault fault : met.values()) {
            if (peers.test(fault.peer()) && !isDisputed(fault.peer())) {
                return fault;
            }
        }
        return null;
    }

    public void markEnded(int peer) {
        ended.add(peer);
    }

    /** Returns the failure that a cause becomes. */
    public static Fault fault(int peer, FailureCause cause) {
        return new Fault(ErrorCode.PEER_FAILED, "rank " + peer + " failed: " + cause.text, peer);
    }

    public void markFailed(Fault fault) {
        faults.set(fault.peer(), fault);
        failures.incrementAndGet();
    }
}
