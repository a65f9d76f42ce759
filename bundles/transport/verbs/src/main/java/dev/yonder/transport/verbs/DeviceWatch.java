package dev.yonder.transport.verbs;

import static dev.yonder.transport.verbs.Library.Function.IBV_ACK_ASYNC_EVENT;
import static dev.yonder.transport.verbs.Library.Function.IBV_GET_ASYNC_EVENT;
import static dev.yonder.transport.verbs.Library.Function.IBV_QUERY_DEVICE;

import dev.yonder.linux.FileCalls;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;

/** Takes an adapter's asynchronous events, and notices its end. The caller holds the progress lock. */
final class DeviceWatch {
    private static final long CHECK_EVERY_NS = 250_000_000;

    final int descriptor;
    private final ProtectionDomain domain;
    private final Device device;
    private final MemorySegment scratch = Arena.ofAuto().allocate(Abi.SCRATCH_BYTES, Long.BYTES);

    /** False in a container that hides the path. */
    private final boolean hasAccessPath;

    private long checkedAtNs = System.nanoTime();

    DeviceWatch(ProtectionDomain domain) throws IOException {
        this.domain = domain;
        device = domain.device;
        descriptor = Abi.CONTEXT_EVENTS.of(device.context);
        hasAccessPath = Files.exists(device.accessPath);
        if (new FileCalls().makeNonBlocking(descriptor) < 0) {
            throw new IOException("cannot make the events of " + device.name + " non-blocking");
        }
    }

    /** Called when the descriptor is ready. Says whether the adapter has stopped working, after which it stays ready for good. */
    boolean takeEvents() {
        Library library = device.library;
        boolean any = false;
        boolean fatal = false;
        while ((int) library.call(IBV_GET_ASYNC_EVENT, device.context, scratch.address()) == 0) {
            any = true;
            fatal |= Abi.EVENT_TYPE.get(scratch, 0) == Abi.IBV_EVENT_DEVICE_FATAL;
            // Destroying what the event names waits for this. A queue pair's failure also comes as completions.
            library.call(IBV_ACK_ASYNC_EVENT, scratch.address());
            domain.notePortChange();
        }
        if (fatal || (!any && (int) library.call(IBV_QUERY_DEVICE, device.context, scratch.address()) != 0)) {
            device.mayNotFlush = true;
            return true;
        }
        return false;
    }

    /** Says whether a removal has begun. Some drivers send no event for that, and work on until every process has closed the adapter. */
    boolean isBeingRemoved() {
        long nowNs = System.nanoTime();
        if (!hasAccessPath || nowNs - checkedAtNs < CHECK_EVERY_NS) {
            return false;
        }
        checkedAtNs = nowNs;
        return Files.notExists(device.accessPath);
    }
}
