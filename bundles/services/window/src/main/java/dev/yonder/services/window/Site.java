package dev.yonder.services.window;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Owner;
import dev.yonder.core.Parts;
import dev.yonder.core.collective.Context;
import dev.yonder.core.collective.Team;
import dev.yonder.core.progress.Fault;
import dev.yonder.core.progress.Promise;
import dev.yonder.core.route.LossListener;
import dev.yonder.core.route.Target;
import dev.yonder.window.WindowKind;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/** What the parts of one window share on one rank: its context, its memory, its targets and its port. Thread-safe. */
final class Site {
    final Team team;
    final Context context;
    final Owner owner;
    final Parts parts;
    final WindowLayout layout;
    final Losses losses = new Losses();
    final Epochs epochs;
    private final AtomicReferenceArray<@Nullable Target> targets;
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
        LOOK_UP,
        FORGET
    }

    /** Takes one topic's messages, under the progress role. */
    interface Handler {
        /** The member is the sender's rank in the window; the tag is for {@link Site#reply}. */
        void receive(int member, long tag, ByteBuffer fields);
    }

    Site(Team team, Context context, Owner owner, Parts parts, WindowLayout layout) {
        this.team = team;
        this.context = context;
        this.owner = owner;
        this.parts = parts;
        this.layout = layout;
        targets = new AtomicReferenceArray<>(context.size());
        epochs = new Epochs(this);
    }

    /** Before {@link #openPort()}. */
    void on(Topic topic, Handler handler) {
        handlers.put(topic, handler);
    }

    @SuppressWarnings("EnumOrdinal")
    void openPort() {
        Topic[] topics = Topic.values();
        parts.messenger().open(context.id(), (source, tag, body) -> {
            int member = context.rankOf(source);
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
        parts.engine().signal();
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

    Target target(int member) {
        Target target = targets.get(member);
        if (target != null) {
            return target;
        }
        targets.compareAndSet(
                member,
                null,
                parts.routes()
                        .target(
                                context.worldRank(member),
                                layout.kind == WindowKind.DYNAMIC ? ErrorCode.OUT_OF_BOUNDS : ErrorCode.CLOSED)
                        .reportingTo(new MemberLosses(member)));
        return Objects.requireNonNull(targets.get(member));
    }

    private final class MemberLosses implements LossListener {
        private final int member;

        MemberLosses(int member) {
            this.member = member;
        }

        @Override
        public Runnable onLoss(Fault fault, Thread issuer) {
            return epochs.lose(member, issuer, fault);
        }

        @Override
        public Fault explainWithdrawal(Fault fault) {
            return explain(fault);
        }
    }

    /** A member frees its part early only after a failure or a revocation, which is then the error. */
    private Fault explain(Fault fault) {
        if (fault.code() != ErrorCode.NOT_FOUND && fault.code() != ErrorCode.CLOSED) {
            return fault;
        }
        Fault cause = context.revocation();
        cause = cause != null ? cause : context.failure();
        return cause != null ? cause : fault;
    }

    /** Waits for the operations on the members. Those that fail are then in {@link #losses}. */
    void awaitOperations(int[] members, boolean localOnly) {
        for (int member : members) {
            Target target = targets.get(member);
            if (target != null && localOnly) {
                target.flushLocal();
            } else if (target != null) {
                target.flush();
            }
        }
    }

    /** Sends after this thread's earlier operations. A failure counts as a lost operation. */
    void send(int member, Topic topic, long... fields) {
        target(member).send(context.id(), 0, encode(topic, fields), null);
    }

    /** Sends from any thread, outside the order of operations. */
    void note(int member, Topic topic, long... fields) {
        parts.messenger().note(context.worldRank(member), context.id(), 0, encode(topic, fields));
    }

    /** As the other, with a body that is already encoded. */
    void note(int member, Topic topic, byte[] fields) {
        byte[] body = Arrays.copyOf(encode(topic, new long[0]), 1 + fields.length);
        System.arraycopy(fields, 0, body, 1, fields.length);
        parts.messenger().note(context.worldRank(member), context.id(), 0, body);
    }

    Promise<byte[]> call(int member, Topic topic, long... fields) {
        return parts.messenger().call(context.worldRank(member), context.id(), encode(topic, fields));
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
        parts.messenger().reply(context.worldRank(member), tag, pack(0, fields));
    }

    @SuppressWarnings("EnumOrdinal")
    private static byte[] encode(Topic topic, long[] fields) {
        byte[] body = pack(1, fields);
        body[0] = (byte) topic.ordinal();
        return body;
    }

    private static byte[] pack(int from, long[] fields) {
        byte[] body = new byte[from + fields.length * Long.BYTES];
        ByteBuffer.wrap(body).position(from).asLongBuffer().put(fields);
        return body;
    }
}
