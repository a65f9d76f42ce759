package dev.yonder.core.port;

import dev.yonder.core.Port;
import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import dev.yonder.core.Promise;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** This rank's open ports, and its calls that wait for a reply. Thread-safe. */
final class Ports {
    private final Map<Long, Port> open = new ConcurrentHashMap<>();
    private final Map<Long, PendingCall> calls = new ConcurrentHashMap<>();
    private final AtomicLong callIds = new AtomicLong();

    private record PendingCall(int peer, Promise<byte[]> reply) {}

    Ports() {
        open.put(Port.REPLY, (_, id, body) -> end(id, reply -> reply.complete(body)));
        open.put(Port.REFUSAL, (source, id, body) -> end(id, reply -> reply.fail(Fault.decode(body, source))));
    }

    void open(long id, Port port) {
        open.put(id, port);
    }

    boolean answersAtOnce(long id) {
        Port port = open.get(id);
        return port != null && port.answersAtOnce();
    }

    void close(long id) {
        open.remove(id);
    }

    /** Under the role. Returns why the message was refused, or null. */
    @Nullable
    Fault deliver(int source, long id, long tag, byte[] body) {
        Port port = open.get(id);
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

    long begin(int peer, Promise<byte[]> reply) {
        long id = callIds.incrementAndGet();
        calls.put(id, new PendingCall(peer, reply));
        return id;
    }

    void end(long id, Consumer<Promise<byte[]>> how) {
        PendingCall call = calls.remove(id);
        if (call != null) {
            how.accept(call.reply);
        }
    }

    /** Fails the calls to the fault's peer. Those that a backend left unanswered may have been served. */
    void unreachable(Fault fault) {
        Fault reported = fault.code() == ErrorCode.NO_BACKEND
                ? new Fault(ErrorCode.OUTCOME_UNKNOWN, "no reply came: " + fault.text(), fault.peer())
                : fault;
        calls.forEach((id, call) -> {
            if (call.peer == fault.peer()) {
                end(id, reply -> reply.fail(reported));
            }
        });
    }
}
