package dev.yonder.core.link;

import dev.yonder.core.Mesh;
import java.util.function.Consumer;
import java.util.function.Function;

/** A member's control port, as its links use it. It needs no transport, so it works when no link does. */
public interface ControlPort extends AutoCloseable {
    /** Starts to answer status requests, on any thread. Until then they get no answer. */
    void serve(Function<StatusRequest, StatusReply> responder);

    /** Asks at a peer's control port. It does not block, and calls {@code onReply} once, later and on any thread. */
    void ask(Mesh.Location peer, StatusRequest request, long timeoutNs, Consumer<StatusReply> onReply);

    @Override
    void close();
}
