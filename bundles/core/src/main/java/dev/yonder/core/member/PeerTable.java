package dev.yonder.core.member;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.control.process.ProcessId;
import dev.yonder.core.Fault;
import dev.yonder.core.Mesh;
import java.net.ProtocolException;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** The members of a mesh by serial, and what is known of each. Any thread reads it; changes need the progress lock. */
public final class PeerTable implements Mesh.Members {
    private static final int ID_SERIAL_SHIFT = 42;

    public final ReportedFailures reported = new ReportedFailures(this::lastFailedAs);

    private final Member own;
    private final Mesh.Location location;
    private final boolean job;
    private final boolean hasSocketDir;

    /** The newest holder of each rank, where its serial differs from that. */
    private final Map<Integer, Integer> successors = new ConcurrentHashMap<>();

    private final Map<UUID, Integer> serials = new ConcurrentHashMap<>();
    /** Grows by copying. An entry is stored before {@link #size} counts it. */
    private volatile Entry[] entries = new Entry[4];

    private volatile int size;
    private volatile int self = -1;
    private final Map<Integer, Fault> faults = new ConcurrentHashMap<>();
    private volatile int failures;
    private final Set<Integer> cutOff = ConcurrentHashMap.newKeySet();
    private volatile @Nullable Fault noQuorum;
    private volatile boolean onOneHost = true;
    private final Set<Integer> ended = ConcurrentHashMap.newKeySet();
    private final Set<Integer> leaving = ConcurrentHashMap.newKeySet();
    private volatile boolean allLeaving;
    private final Queue<Suspicion> suspicions = new ConcurrentLinkedQueue<>();
    private final AtomicLong ids = new AtomicLong();
    private final AtomicLong openIds = new AtomicLong();
    private volatile boolean hadSharedMemoryTransport;
    private volatile boolean mappedByNeighbours;

    /** The contact stays text, which is smaller in a large job, and is decoded when it is needed. */
    private record Entry(String contact, int rank, @Nullable String name, boolean mapsMemory) {}

    /** A reason to fail a peer, queued for the failure detector. */
    public record Suspicion(int peer, FailureCause cause) {}

    /** Takes this member, whether the mesh is a job's, and whether {@code core.socketDir} is set. */
    public PeerTable(Member own, boolean job, boolean hasSocketDir) {
        this.own = own;
        this.location = own.location();
        this.job = job;
        this.hasSocketDir = hasSocketDir;
    }

    /** As {@link Mesh#add}. */
    public int add(String contact, @Nullable String name, boolean mapsMemory) throws ProtocolException {
        return add(new Entry(contact, size, name, mapsMemory));
    }

    /** Adds a member of a job under a rank that an earlier member may have had, and returns its serial. */
    public int addAs(String contact, int rank) throws ProtocolException {
        int serial = add(new Entry(contact, rank, null, false));
        if (serial != rank) {
            successors.put(rank, serial);
        }
        return serial;
    }

    private int add(Entry entry) throws ProtocolException {
        int serial = size;
        Member added = Member.decode(entry.contact);
        if (added.id().equals(own.id())) {
            self = serial;
        }
        if (!added.host().equals(own.host())) {
            onOneHost = false;
        }
        if (serial == entries.length) {
            entries = Arrays.copyOf(entries, 2 * serial);
        }
        entries[serial] = entry;
        size = serial + 1;
        serials.put(added.id(), serial);
        return serial;
    }

    public boolean isJob() {
        return job;
    }

    /** Says whether all members share one boot and one network namespace, so that no partition can part them. */
    public boolean isOnOneHost() {
        return onOneHost;
    }

    public boolean sharesNetwork(int serial) {
        return member(serial).host().equals(own.host());
    }

    public Member own() {
        return own;
    }

    @Override
    public int self() {
        return self;
    }

    @Override
    public int size() {
        return size;
    }

    private Entry entry(int serial) {
        int index = Objects.checkIndex(serial, size);
        return entries[index];
    }

    public Member member(int serial) {
        try {
            return Member.decode(entry(serial).contact);
        } catch (ProtocolException e) {
            throw new IllegalStateException("it was read when it was added", e);
        }
    }

    public String contact(int serial) {
        return entry(serial).contact;
    }

    /** Returns a member's serial, or {@link PeerEntry#OUTSIDER}. */
    public int serialOf(UUID id) {
        return serials.getOrDefault(id, PeerEntry.OUTSIDER);
    }

    public PeerEntry describe(int serial) {
        Member member = member(serial);
        return new PeerEntry(serial, rank(serial), name(serial), member.location(), member.address());
    }

    /** Returns a fault that concerns a member. */
    public Fault fault(int serial, ErrorCode code, String text) {
        return new Fault(code, text, rank(serial), serial);
    }

    @Override
    public int rank(int serial) {
        return entry(serial).rank;
    }

    /** Says whether a later member has this one's rank. */
    public boolean isReplaced(int serial) {
        return successors.getOrDefault(rank(serial), serial) != serial;
    }

    /** Returns the newest failed member that had a rank, or else the one that has it. */
    public int lastFailedAs(int rank) {
        return faults.keySet().stream()
                .filter(serial -> rank(serial) == rank)
                .max(Comparator.naturalOrder())
                .orElse(successors.getOrDefault(rank, rank));
    }

    @Override
    public Mesh.Location location() {
        return location;
    }

    @Override
    public UUID id(int serial) {
        return member(serial).id();
    }

    @Override
    public ProcessId process(int serial) {
        return member(serial).process();
    }

    @Override
    public String name(int serial) {
        String name = entry(serial).name;
        return name != null ? name : "rank " + rank(serial);
    }

    public String ownName() {
        return name(self);
    }

    @Override
    public boolean isNeighbour(int serial) {
        return isNeighbour(member(serial).location());
    }

    public boolean isNeighbour(Mesh.Location other) {
        return other.sharesNetwork(location) || (hasSocketDir && other.boot() == location.boot());
    }

    /** Says whether a member is on this host, and in this PID namespace. */
    public boolean sharesProcesses(int serial) {
        return process(serial).space().equals(own.process().space());
    }

    /** Returns a short form of a {@link #newId()}: its maker's serial, and its number there. */
    public static String describeId(long id) {
        return Math.max((id >>> ID_SERIAL_SHIFT) - 1, 0) + "." + (id & ((1L << ID_SERIAL_SHIFT) - 1));
    }

    @Override
    public long newOpenId() {
        return openIds.decrementAndGet();
    }

    @Override
    public long newId() {
        return (self + 1L) << ID_SERIAL_SHIFT | ids.incrementAndGet();
    }

    @Override
    public boolean hasFailed(int serial) {
        return faultOf(serial) != null;
    }

    public @Nullable Fault faultOf(int serial) {
        return failures == 0 ? null : faults.get(serial);
    }

    @Override
    public int failures() {
        return failures;
    }

    /** Says whether this member takes nothing more from a peer. That holds from before the peer fails. */
    public boolean isCutOff(int serial) {
        return cutOff.contains(serial);
    }

    public void markCutOff(int serial) {
        cutOff.add(serial);
    }

    /** Says whether this rank has lost its quorum, and so is out of its job. */
    public boolean isOut() {
        return noQuorum != null;
    }

    /** Returns why this rank is out of its job, or null. */
    public @Nullable Fault noQuorum() {
        return noQuorum;
    }

    public void markOut(Fault fault) {
        noQuorum = fault;
    }

    /** Returns why nothing can reach a member any more, or null. */
    public @Nullable Fault whyUnreachable(int serial) {
        Fault fault = faultOf(serial);
        return fault != null || serial == self ? fault : noQuorum;
    }

    /**
     * Says whether the lock of a holder in mapped memory may be taken over.
     *
     * @throws YonderException if it may not, and the holder is no longer waited for
     */
    public boolean mayTakeOverLockOf(int serial) {
        Fault fault = whyUnreachable(serial);
        boolean hasEnded = hasEnded(serial);
        if (fault != null && !hasEnded) {
            throw new YonderException(
                    fault.code(),
                    fault.text() + "; a lock that the operation needs is held by " + name(serial)
                            + ", which has not ended",
                    fault.peer());
        }
        return hasEnded;
    }

    /** For the failure detector alone, as are the other marks but that of leaving. */
    public void markFailed(Fault fault) {
        faults.put(fault.serial(), fault);
        failures = faults.size();
    }

    /** For one that has died, this is true before it has failed. */
    @Override
    public boolean hasEnded(int serial) {
        return !ended.isEmpty() && ended.contains(serial);
    }

    public void markEnded(int serial) {
        ended.add(serial);
    }

    /** Says whether a rank is closing its last lease. It still serves its peers, but makes no more calls. */
    public boolean isLeaving(int serial) {
        return allLeaving || (!leaving.isEmpty() && leaving.contains(serial));
    }

    public void markAllLeaving() {
        allLeaving = true;
    }

    public void markLeaving(int serial) {
        leaving.add(serial);
    }

    /** Any thread. In a job, the ranks that such a transport reaches map each other's windows. */
    public void markSharedMemoryTransport() {
        hadSharedMemoryTransport = true;
    }

    /** Any thread. As {@link Mesh.Memory#markMappedByNeighbours}. */
    public void markMappedByNeighbours() {
        mappedByNeighbours = true;
    }

    /** Says whether a member may write to memory that is mapped here. */
    public boolean mayMapMemory(int serial) {
        return isNeighbour(serial)
                && (entry(serial).mapsMemory || mappedByNeighbours || (job && hadSharedMemoryTransport));
    }

    /** Queues a peer for the failure detector, which acts in this progress cycle or the next. */
    public void suspect(int peer, FailureCause cause) {
        suspicions.add(new Suspicion(peer, cause));
    }

    public Queue<Suspicion> suspicions() {
        return suspicions;
    }
}
