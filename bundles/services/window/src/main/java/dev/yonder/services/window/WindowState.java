package dev.yonder.services.window;

import dev.yonder.Communicator;
import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Context;
import dev.yonder.core.Fault;
import dev.yonder.core.Lease;
import dev.yonder.core.Mesh;
import dev.yonder.core.Progress;
import dev.yonder.core.Promise;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Map;
import java.util.Objects;

/** What the parts of one window share on one rank: its context, its memory, its members and its port. Thread-safe. */
final class WindowState {
    final Communicator team;
    final Context context;
    final Lease owner;
    final Mesh mesh;
    final Progress engine;

    final WindowLayout layout;
    final int rank;
    /** By rank. */
    final Member[] members;
    /** This rank's own. */
    final Control control;

    final Losses losses = new Losses();
    final Epochs epochs;
    private final Map<Topic, Handler> handlers = new java.util.EnumMap<>(Topic.class);
    private volatile boolean closed;

    /** What a message to the window's port is about. The order is part of the wire version. */
    enum Topic {
        LOCK,
        UNLOCK,
        GRANTED,
        HOLDERS,
        HELD_IN_RECOVERY,
        POST,
        COMPLETE,
        NOTIFY,
        WAKE,
        LOOK_UP,
        FORGET
    }

    /** Takes one topic's messages, under the progress role. */
    interface Handler {
        /** The member is the sender's rank in the window; the tag is for {@link WindowState#reply}. */
        void receive(int member, long tag, ByteBuffer fields);
    }

    WindowState(Communicator team, Context context, Lease owner, WindowLayout layout) {
        this.team = team;
        this.context = context;
        this.owner = owner;
        mesh = owner.mesh();
        this.layout = layout;
        engine = owner.progress();

        rank = context.rank();
        members = new Member[context.size()];
        for (int i = 0; i < members.length; i++) {
            members[i] = new Member(this, i);
        }
        control = Objects.requireNonNull(members[rank].map());
        epochs = new Epochs(this);
    }

    /** Before {@link #openPort()}. */
    void on(Topic topic, Handler handler) {
        handlers.put(topic, handler);
    }

    @SuppressWarnings("EnumOrdinal")
    void openPort() {
        Topic[] topics = Topic.values();
        mesh.openPort(context.id(), (source, tag, body) -> {
            int member = context.rankOf(source.serial());
            context.checkRank("sender", member);
            Objects.requireNonNull(handlers.get(topics[body[0]]))
                    .receive(member, tag, ByteBuffer.wrap(body).position(1));
        });
    }

    boolean isClosed() {
        return closed;
    }

    /** Refuses later calls, and ends the waits of other threads. */
    void markClosed() {
        closed = true;
        engine.signal();
    }

    void checkOpen() {
        if (closed) {
            throw new YonderException(ErrorCode.CLOSED, "the window has been closed");
        }
    }

    /** Says whether the window is neither closed nor revoked. */
    boolean isUsable() {
        return !closed && context.revocation() == null;
    }

    void checkUsable() {
        checkOpen();
        checkNotRevoked();
    }

    void checkNotRevoked() {
        Fault revocation = context.revocation();
        if (revocation != null) {
            throw context.report(revocation);
        }
    }

    /** Says whether a wait has enough of its timeout left for a watch, which checks none. */
    static boolean mayWatch(long startNs, long timeoutNs) {
        return timeoutNs == Progress.FOREVER
                || timeoutNs - (System.nanoTime() - startNs) >= Progress.MIN_POLL_TIMEOUT_NS;
    }

    /** Returns the member that a program names as a target. */
    Member member(int target) {
        if (target < 0 || target >= members.length) {
            checkOpen();
            context.checkRank("target", target);
        }
        return members[target];
    }

    /** A member frees its part early only after a failure or a revocation, which is then the error. */
    Fault explain(Fault fault) {
        if (fault.code() != ErrorCode.NOT_FOUND && fault.code() != ErrorCode.CLOSED) {
            return fault;
        }
        Fault cause = context.revocation();
        cause = cause != null ? cause : context.failure();
        return cause != null ? cause : fault;
    }

    /** Waits for the operations on the members. Those that fail are then in {@link #losses}. */
    void awaitOperations(Member[] targets, boolean localOnly) {
        for (Member member : targets) {
            if (member.isIdle()) {
                continue;
            }
            if (localOnly) {
                member.target().flushLocal();
            } else {
                member.target().flush();
            }
        }
        VarHandle.fullFence();
    }

    /** Sends after this thread's earlier operations. A failure counts as a lost operation. */
    void send(int member, Topic topic, long... fields) {
        members[member].target().send(context.id(), 0, encode(topic, fields), null);
    }

    /** Sends from any thread, outside the order of operations. */
    void note(int member, Topic topic, long... fields) {
        members[member].messages().sendUnordered(context.id(), 0, encode(topic, fields));
    }

    /** As the other, with one field and then bytes. */
    void note(int member, Topic topic, long field, byte[] rest) {
        byte[] head = encode(topic, new long[] {field});
        byte[] body = Arrays.copyOf(head, head.length + rest.length);
        System.arraycopy(rest, 0, body, head.length, rest.length);
        members[member].messages().sendUnordered(context.id(), 0, body);
    }

    Promise<byte[]> call(int member, Topic topic, long... fields) {
        return members[member].messages().call(context.id(), encode(topic, fields));
    }

    /** Calls, and waits for the reply's fields. */
    ByteBuffer ask(int member, Topic topic, long... fields) {
        return fieldsOf(call(member, topic, fields));
    }

    /** Waits for a call's reply, and returns its fields. */
    ByteBuffer fieldsOf(Promise<byte[]> reply) {
        try {
            return ByteBuffer.wrap(reply.join());
        } catch (YonderException e) {
            throw context.report(explain(Fault.of(e)));
        }
    }

    void reply(int member, long tag, long... fields) {
        members[member].messages().reply(tag, pack(0, fields));
    }

    @SuppressWarnings("EnumOrdinal")
    private static byte[] encode(Topic topic, long[] fields) {
        byte[] body = pack(1, fields);
        body[0] = (byte) topic.ordinal();
        return body;
    }

    private static byte[] pack(int from, long[] fields) {
        byte[] body = new byte[from + fields.length * Long.BYTES];
        for (int i = 0; i < body.length - from; i++) {
            body[from + i] = (byte) (fields[i / Long.BYTES] >>> ((Long.BYTES - 1 - i % Long.BYTES) * Byte.SIZE));
        }
        return body;
    }
}
