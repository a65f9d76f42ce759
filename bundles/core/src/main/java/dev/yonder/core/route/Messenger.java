package dev.yonder.core.route;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.progress.Completion;
import dev.yonder.core.progress.Fault;
import dev.yonder.core.progress.Promise;
import dev.yonder.core.wire.Frame;

/** Messages and calls between ranks, by world rank. A body is at most 64 MiB, and is not changed after it is passed in. */
public final class Messenger {
    public static final int MAX_BODY_BYTES = Frame.MAX_MESSAGE_BYTES;
    private static final byte[] EMPTY = {};

    private final Routes routes;

    public Messenger(Routes routes) {
        this.routes = routes;
    }

    public static byte[] empty() {
        return EMPTY;
    }

    public void open(long id, Port port) {
        routes.ports.open(id, port);
    }

    public void close(long id) {
        routes.ports.close(id);
    }

    /** Off the role: sends through the ring, after this thread's earlier operations. It ends once the port has taken it. */
    public void send(int peer, long port, long tag, byte[] body, Completion ending) {
        routes.target(peer).send(port, tag, body, ending);
    }

    /** Any thread: sends outside the order of operations. It arrives once, unless either rank fails. */
    public void note(int peer, long port, long tag, byte[] body) {
        checkSize(body);
        routes.engine.run(() -> routes.to(peer).note(port, tag, body));
    }

    /** Under the role: sends a note to every peer that this rank has a route to. */
    public void noteNeighbours(long port, long tag, byte[] body) {
        for (int peer : routes.peers()) {
            note(peer, port, tag, body);
        }
    }

    /** Off the role: sends as {@link #send} does, and gives the reply, the refusal, or the reason that none will come. */
    public Promise<byte[]> call(int peer, long port, byte[] body) {
        Promise<byte[]> reply = new Promise<>(routes.engine);
        long id = routes.ports.begin(peer, reply);
        Completion ending = new Completion() {
            @Override
            public void succeed(long result) {}

            @Override
            public void fail(Fault fault) {
                routes.ports.end(id, pending -> pending.fail(fault));
            }
        };
        try {
            send(peer, port, id, body, ending);
        } catch (YonderException e) {
            ending.fail(Fault.of(e));
        }
        return reply;
    }

    /** Any thread, at any later time: answers the call that came with this source and tag, or fails it for lack of memory. */
    public void reply(int source, long tag, byte[] body) {
        try {
            note(source, Port.REPLY, tag, body);
        } catch (OutOfMemoryError e) {
            refuse(source, tag, Responder.noMemory(routes, "send an answer", body.length, e));
        }
    }

    /** Any thread, at any later time: fails the call that came with this source and tag. */
    public void refuse(int source, long tag, Fault fault) {
        note(source, Port.REFUSAL, tag, fault.encode());
    }

    static void checkSize(byte[] body) {
        if (body.length > MAX_BODY_BYTES) {
            throw new YonderException(
                    ErrorCode.LIMIT_EXCEEDED,
                    "a message of " + body.length + " bytes is past the limit of " + MAX_BODY_BYTES);
        }
    }
}
