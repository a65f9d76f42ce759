package dev.yonder.transport.verbs;

import static dev.yonder.transport.verbs.Library.Function.IBV_ACK_CQ_EVENTS;
import static dev.yonder.transport.verbs.Library.Function.IBV_CREATE_COMP_CHANNEL;
import static dev.yonder.transport.verbs.Library.Function.IBV_DESTROY_COMP_CHANNEL;
import static dev.yonder.transport.verbs.Library.Function.IBV_GET_CQ_EVENT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.linux.FileCalls;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The descriptor through which an endpoint's armed completion queues wake a sleeping rank. */
final class CompletionChannel {
    final long pointer;
    final int descriptor;
    private final Library library;
    private final MemorySegment event = Arena.ofAuto().allocate(JAVA_LONG, 2);

    /** Indexed by the context value of each listener's completion queue. */
    private final List<@Nullable Runnable> listeners = new ArrayList<>();

    CompletionChannel(Device device) throws IOException {
        library = device.library;
        pointer =
                library.create("make a completion channel on " + device.name, IBV_CREATE_COMP_CHANNEL, device.context);
        descriptor = Abi.CHANNEL_DESCRIPTOR.of(pointer);
        if (new FileCalls().makeNonBlocking(descriptor) < 0) {
            close();
            throw new IOException("cannot make the completion channel non-blocking");
        }
    }

    /** Returns the context for a new completion queue, whose events go to the listener until {@link #removeListener}. */
    int addListener(Runnable listener) {
        int index = listeners.indexOf(null);
        if (index < 0) {
            listeners.add(listener);
            return listeners.size() - 1;
        }
        listeners.set(index, listener);
        return index;
    }

    void removeListener(int context) {
        listeners.set(context, null);
    }

    /** Takes the events that have come. Each is acknowledged at once, since destroying a queue waits for that. */
    void takeEvents() {
        long queueAt = event.address();
        while (Library.callBare(library.address(IBV_GET_CQ_EVENT), pointer, queueAt, queueAt + Long.BYTES) == 0) {
            Library.callBare(library.address(IBV_ACK_CQ_EVENTS), event.getAtIndex(JAVA_LONG, 0), 1, 0);
            Objects.requireNonNull(listeners.get((int) event.getAtIndex(JAVA_LONG, 1)))
                    .run();
        }
    }

    void close() {
        library.call(IBV_DESTROY_COMP_CHANNEL, pointer);
    }
}
