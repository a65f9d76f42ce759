package dev.yonder.core.collective;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.yonder.Blocks;
import dev.yonder.ErrorCode;
import dev.yonder.Group;
import dev.yonder.YonderException;
import dev.yonder.core.Context;
import dev.yonder.core.Fault;
import dev.yonder.core.member.PeerTable;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The one implementation of a context. Thread-safe. */
public final class LocalContext implements Context {
    final Contexts contexts;
    final long id;
    final Collectives collectives;
    /** How many shrinks have gone past their barrier. Changed under the lock in {@link Collectives}. */
    volatile long shrinks;
    /** The thread that last synchronised here, and is expected to do so next. */
    volatile WeakReference<@Nullable Thread> user = new WeakReference<>(null);

    volatile boolean closing;

    private final int[] members;

    /** The number of the current or next collective. Changed by the thread that has the collective. */
    private final AtomicLong sequence = new AtomicLong();

    private volatile @Nullable MessageCalls messages;
    /** The communicator's context, if this is a window's. */
    private final @Nullable LocalContext parent;

    private final Set<Runnable> revocationListeners = ConcurrentHashMap.newKeySet();
    /** Written with the progress lock held. */
    private volatile @Nullable ContextError error;

    /** Only the members whose numbers differ, so the world and its windows need none. */
    private final Map<Integer, Integer> ranksBySerial = new HashMap<>();

    private final int rank;
    private final Set<Integer> shrunkAwayBefore;
    private final MemberWaits waits;
    /** Kept, so that a repeated barrier allocates nothing. Racy but safe: its fields are final. */
    private CallKind lastBarrier = new CallKind("");

    LocalContext(Contexts contexts, long id, int[] members, @Nullable LocalContext parent) {
        this.parent = parent;
        this.contexts = contexts;
        this.id = id;
        this.members = members;
        for (int i = 0; i < members.length; i++) {
            if (members[i] != i) {
                ranksBySerial.put(members[i], i);
            }
        }
        rank = rankOf(contexts.peers.self());
        shrunkAwayBefore = parent != null ? parent.shrunkAwayBefore : contexts.peers.reported.shrunkAway();
        waits = new MemberWaits(this);
        collectives = new Collectives(this);
    }

    @Override
    public long id() {
        return id;
    }

    @Override
    public int rank() {
        return rank;
    }

    @Override
    public int size() {
        return members.length;
    }

    @Override
    public int serialOf(int member) {
        return members[member];
    }

    @Override
    public int worldRank(int member) {
        return contexts.peers.rank(members[member]);
    }

    /** Returns the members' serials. The caller must not change them. */
    int[] serials() {
        return members;
    }

    /** Returns what operators see it as, which is the same on every member. */
    String name() {
        if (isForLeaving() || equals(contexts.world())) {
            return "the world";
        }
        return (parent == null ? "communicator " : "window ") + PeerTable.describeId(id);
    }

    /** Says whether it serves only the wait at the job's end. */
    boolean isForLeaving() {
        return id < 0;
    }

    @Override
    public int rankOf(int serial) {
        return serial >= 0 && serial < members.length && members[serial] == serial
                ? serial
                : ranksBySerial.getOrDefault(serial, -1);
    }

    @Override
    public boolean hasFailed(int member) {
        return contexts.peers.hasFailed(members[member]);
    }

    @Override
    public int[] ranksOf(Group group) {
        if (!(group instanceof RankGroup own)) {
            throw Checks.invalid(group + " was not made by a communicator");
        }
        return own.ranksIn(this);
    }

    @Override
    public Group group(int... ranks) {
        return new RankGroup(this, ranks);
    }

    @Override
    public long failuresReported() {
        return contexts.peers.reported.count();
    }

    @Override
    public void checkRank(String what, int member) {
        checkRank(what, member, members.length);
    }

    static void checkRank(String what, int member, int size) {
        if (member < 0 || member >= size) {
            throw noMember(what, member, size);
        }
    }

    private static YonderException noMember(String what, int member, int size) {
        return Checks.invalid(what + " " + member + " is not among ranks 0 to " + (size - 1));
    }

    long sequence() {
        return sequence.get();
    }

    void countCollective() {
        sequence.setRelease(sequence.get() + 1);
    }

    /** A race may make two, which are alike. */
    MessageCalls messages() {
        MessageCalls made = messages;
        if (made == null) {
            made = new MessageCalls(this);
            messages = made;
        }
        return made;
    }

    @Override
    public LocalContext derive(long newId) {
        LocalContext derived = contexts.create(newId, members, this);
        derived.markUser();
        return derived;
    }

    @Override
    public void markUser() {
        if (!user.refersTo(Thread.currentThread())) {
            user = new WeakReference<>(Thread.currentThread());
        }
    }

    @Override
    public boolean barrier(String name, boolean flag) {
        CallKind call = lastBarrier;
        if (!call.name.equals(name)) {
            call = new CallKind(name);
            lastBarrier = call;
        }
        return collectives.barrier(call, WaitKind.COLLECTIVE, flag);
    }

    @Override
    public List<ByteBuffer> allgatherOrFail(String name, int byteSize, Step step) {
        int stride = Integer.BYTES + byteSize;
        ByteBuffer mine = ByteBuffer.allocate(stride).position(Integer.BYTES);
        byte[] failure = {};
        try {
            step.run(mine);
        } catch (YonderException e) {
            failure = Fault.of(e).encode();
        } catch (IOException e) {
            failure = new Fault(ErrorCode.NO_RESOURCES, String.valueOf(e.getMessage())).encode();
        }
        ByteBuffer all = ByteBuffer.allocate(stride * size());
        allgather(name, MemorySegment.ofBuffer(mine.putInt(0, failure.length).clear()), MemorySegment.ofBuffer(all));
        List<ByteBuffer> contributions = new ArrayList<>();
        for (int member = 0; member < size(); member++) {
            if (all.getInt(member * stride) > 0) {
                byte[] report = allgatherReports(name, failure).get(member);
                Fault fault = Fault.decode(Objects.requireNonNull(report), worldRank(member));
                throw new YonderException(
                        fault.code(), name + " failed on rank " + member + ": " + fault.text(), fault.peer());
            }
            contributions.add(all.slice(member * stride + Integer.BYTES, byteSize));
        }
        return contributions;
    }

    /** Collective: fills the destination with every member's source. Matches only those with the same name and length. */
    void allgather(String name, MemorySegment source, MemorySegment destination) {
        collectives.move(
                new CallKind(name), Algorithm.ALLGATHER, source, destination, source.byteSize(), Collective.NO_ROOT);
    }

    @Override
    public Map<Integer, byte[]> allgatherReports(String name, byte[] report) {
        Blocks all = collectives.runUnequal(
                new CallKind(name),
                Collective.NO_ROOT,
                call -> UnequalBlocks.gather(
                        call, MemorySegment.ofArray(report), (size, _) -> Allocations.onHeap(size)));
        Map<Integer, byte[]> reports = new TreeMap<>();
        for (int member = 0; member < size(); member++) {
            if (all.from(member).byteSize() > 0) {
                reports.put(member, all.from(member).toArray(JAVA_BYTE));
            }
        }
        return reports;
    }

    @Override
    public void close(String name) {
        contexts.close(this, name);
    }

    @Override
    public void abandon(String why) {
        breakFrom(sequence(), why);
        ContextError known = error;
        if (known != null && failure() != null) {
            // Each must know the cause before it finds this rank's part gone.
            tellAll(known);
        }
        contexts.enterClose(this);
    }

    /** Makes the collectives fail from one of them on, on every member. If a member has failed, that is their error. */
    void breakFrom(long first, String why) {
        Fault failure = failure();
        contexts.errors.spread(
                this,
                new ContextError(first, failure != null ? failure : new Fault(ErrorCode.COLLECTIVE_MISMATCH, why)));
    }

    /** As {@link #revoke(String)}, in this rank's name. */
    void revoke() {
        revoke(contexts.peers.ownName() + " has revoked the communicator");
    }

    @Override
    public void revoke(String why) {
        if (revocation() == null) {
            ContextError revoked = new ContextError(0, new Fault(ErrorCode.REVOKED, why));
            contexts.errors.spread(this, revoked);
            // A member that has dropped the communicator passes nothing on.
            tellAll(revoked);
            contexts.engine.progress();
        }
    }

    /** Local: says that this rank makes no more calls here. What it has sent can still be received. */
    public void desert(String why) {
        breakFrom(sequence(), why);
    }

    private void tellAll(ContextError known) {
        for (int member : members) {
            contexts.errors.tell(member, id, known);
        }
    }

    /** Caller holds the progress lock. Records an error, and says whether it is new. */
    boolean breakBy(ContextError known) {
        if (!known.replaces(error)) {
            return false;
        }
        error = known;
        if (known.isRevocation()) {
            revocationListeners.forEach(Runnable::run);
        }
        return true;
    }

    @Override
    public @Nullable Fault revocation() {
        ContextError known = error;
        return known != null && known.isRevocation() ? known.fault() : parent == null ? null : parent.revocation();
    }

    @Override
    public Runnable onRevocation(Runnable listener) {
        Runnable onParent = parent == null ? () -> {} : parent.onRevocation(listener);
        revocationListeners.add(listener);
        return () -> {
            revocationListeners.remove(listener);
            onParent.run();
        };
    }

    /** Says whether it has an error, and this rank has made the call that broke it or has shrunk it. Steps may be left over. */
    boolean hasLeftBroken() {
        ContextError known = error;
        return known != null && (sequence() > known.fromSequence() || shrinks > 0);
    }

    /** Says whether this rank has entered the context's close, or that shrink of it. */
    boolean hasEntered(long shrink) {
        return shrink == Recoveries.CLOSE ? closing : shrinks >= shrink;
    }

    @Override
    public boolean isSound() {
        return refusal() == null;
    }

    /** Returns why the current or next collective cannot succeed, or null. */
    @Nullable
    Fault refusal() {
        Fault known = errorAt(sequence());
        return known != null ? explain(known) : firstFailure();
    }

    @Nullable
    Fault errorAt(long number) {
        Fault revocation = revocation();
        ContextError known = error;
        return revocation != null || known == null || number < known.fromSequence() ? revocation : known.fault();
    }

    /** After a member has failed, that is the error, whatever mismatch has followed from it. */
    Fault explain(Fault fault) {
        Fault failure = fault.code() == ErrorCode.COLLECTIVE_MISMATCH ? firstFailure() : null;
        return failure != null ? failure : fault;
    }

    @Override
    public @Nullable Fault failure() {
        Fault failure = firstFailure();
        if (failure != null) {
            return failure;
        }
        ContextError known = error;
        return known != null && known.fault().code() == ErrorCode.PEER_FAILED ? known.fault() : null;
    }

    /** Returns the failure of the first member that has failed, or null. */
    @Nullable
    Fault firstFailure() {
        for (int i = 0; contexts.peers.failures() > 0 && i < members.length; i++) {
            Fault fault = contexts.peers.faultOf(members[i]);
            if (fault != null) {
                return fault;
            }
        }
        return null;
    }

    /** Says whether this context may suffer from a rank's failure: it was not made after this rank had shrunk that away. */
    boolean predates(int failedSerial) {
        return !shrunkAwayBefore.contains(failedSerial);
    }

    /** Returns a failure that this rank has run into since it last shrank, and that may have led to a call here; or null. */
    @Nullable
    Fault unhandledFailure() {
        return contexts.peers.reported.find(this::predates);
    }

    @Override
    public YonderException report(Fault fault) {
        Fault failure = fault.code() == ErrorCode.REVOKED ? failure() : null;
        contexts.peers.reported.add(failure != null ? failure : withSerial(fault));
        return fault.exception();
    }

    /** A failure that has been thrown names only a rank. That is the member here which has the rank, if one does. */
    private Fault withSerial(Fault fault) {
        return fault.serial() >= 0 || fault.code() != ErrorCode.PEER_FAILED
                ? fault
                : IntStream.of(members)
                        .filter(serial -> contexts.peers.rank(serial) == fault.peer())
                        .mapToObj(serial -> contexts.peers.fault(serial, fault.code(), fault.text()))
                        .findAny()
                        .orElse(fault);
    }

    @Override
    public MemberWaits waits() {
        return waits;
    }
}
