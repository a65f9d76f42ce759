package dev.yonder.core.port;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import dev.yonder.core.Port;
import dev.yonder.core.Promise;
import dev.yonder.core.Target;
import dev.yonder.core.ring.Route;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A mesh's open ports, and its calls that wait for a reply. Thread-safe. */
public final class Ports {
    /** No port has this id. The others are the core's own, and lie below {@link Port#FIRST_FIXED}. */
    public static final long NONE = 0;

    public static final long REPLY = 1;
    public static final long REFUSAL = 2;
    public static final long FAILED = 3;
    public static final long LEAVING = 4;
    public static final long SHRINK_VIEW = 5;
    public static final long CONTEXT_ERROR = 6;
    public static final long RECOVERY = 7;
    public static final long PROBE = 8;
    public static final long MAILBOX = 9;
    public static final long WAIT_CYCLE = 10;

    public static final byte[] NO_BODY = {};

    private final Map<Long, Port> open = new ConcurrentHashMap<>();
    private final Map<Long, PendingCall> calls = new ConcurrentHashMap<>();
    private final AtomicLong callIds = new AtomicLong();

    private record PendingCall(Route route, Promise<byte[]> reply) {}

    /** Takes the source of a target for each serial. */
    public Ports() {
        open.put(REPLY, (_, id, body) -> endCall(id, reply -> reply.complete(body)));
        open.put(
                REFUSAL,
                (source, id, body) -> endCall(
                        id,
                        reply -> reply.fail(
                                Fault.decode(body, source.peer().rank().orElse(-1)))));
    }

    public void open(long id, Port port) {
        open.put(id, port);
    }

    public boolean answersAtOnce(long id) {
        Port port = open.get(id);
        return port != null && port.answersAtOnce();
    }

    public void close(long id) {
        open.remove(id);
    }

    /** The caller holds the progress lock. Returns why the message was refused, or null. An outsider reaches only open ids. */
    public @Nullable Fault deliver(Target source, long id, long tag, byte[] body) {
        Port port = source.serial() >= 0 || id < 0 || id == REPLY || id == REFUSAL ? open.get(id) : null;
        if (port == null) {
            return new Fault(ErrorCode.NOT_FOUND, "the target has closed what the message was for");
        }
        try {
            port.receive(source, tag, body);
            return null;
        } catch (YonderException e) {
            return Fault.of(e);
        } catch (RuntimeException e) {
            return new Fault(ErrorCode.PROTOCOL_ERROR, "the target could not read a message: " + e);
        }
    }

    /** Returns the tag that the call's message must carry. */
    public long beginCall(Route route, Promise<byte[]> reply) {
        long id = callIds.incrementAndGet();
        calls.put(id, new PendingCall(route, reply));
        return id;
    }

    public void endCall(long id, Consumer<Promise<byte[]>> how) {
        PendingCall call = calls.remove(id);
        if (call != null) {
            how.accept(call.reply);
        }
    }

    /** Says whether a call on the route waits for its reply. */
    public boolean hasCalls(Route route) {
        return !calls.isEmpty() && calls.values().stream().anyMatch(call -> call.route.equals(route));
    }

    /** Fails a route's calls. Those that a backend left unanswered may have been served. */
    public void failCalls(Route route, Fault fault) {
        Fault reported = fault.code() == ErrorCode.NO_BACKEND
                ? fault.with(ErrorCode.OUTCOME_UNKNOWN, "no reply came: " + fault.text())
                : fault;
        calls.forEach((id, call) -> {
            if (call.route.equals(route)) {
                endCall(id, reply -> reply.fail(reported));
            }
        });
    }
}
