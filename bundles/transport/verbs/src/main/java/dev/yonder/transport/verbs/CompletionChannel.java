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
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The descriptor through which an endpoint's armed completion queues wake a sleeping rank. */
final class CompletionChannel {
    final long pointer;
    final int descriptor;
    private final Library library;
    private final MemorySegment event = Arena.ofAuto().allocate(JAVA_LONG, 2);

    /** By the address of each one's completion queue. */
    private final Map<Long, Runnable> listeners = new ConcurrentHashMap<>();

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

    /** Any thread. A queue's events go to the listener until {@link #removeListener}. */
    void addListener(long completionQueue, Runnable listener) {
        listeners.put(completionQueue, listener);
    }

    /** Any thread, before the queue is destroyed. One that has been armed belongs to the thread that takes events. */
    void removeListener(long completionQueue) {
        listeners.remove(completionQueue);
    }

    /** Takes the events that have come. Each is acknowledged at once, since destroying a queue waits for that. */
    void takeEvents() {
        long queueAt = event.address();
        while (Library.callBare(library.address(IBV_GET_CQ_EVENT), pointer, queueAt, queueAt + Long.BYTES) == 0) {
            long queue = event.getAtIndex(JAVA_LONG, 0);
            Library.callBare(library.address(IBV_ACK_CQ_EVENTS), queue, 1, 0);
            listeners.getOrDefault(queue, () -> {}).run();
        }
    }

    void close() {
        // A removed adapter's queues cannot be destroyed, and the library keeps their channel open for them.
        if ((int) library.call(IBV_DESTROY_COMP_CHANNEL, pointer) != 0) {
            long _ = new FileCalls().close(descriptor);
        }
    }
}
