package dev.yonder.transport.verbs;

import static dev.yonder.transport.verbs.Library.Function.IBV_CLOSE_DEVICE;
import static dev.yonder.transport.verbs.Library.Function.IBV_OPEN_DEVICE;
import static dev.yonder.transport.verbs.Library.Function.IBV_QUERY_DEVICE;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;

/** An open adapter. Each endpoint has its own, and so its own events. Thread-safe. */
final class Device {
    final Library library;
    final String name;
    final long context;
    final long guid;
    final int ports;
    final int maxRequests;

    /** How many reads and atomics a queue pair may have outstanding, in either direction. */
    final int maxReads;

    final boolean hasAtomics;

    /** Its vendor, part and firmware. */
    final String model;

    /** The folder in sysfs that goes as soon as its removal begins. */
    final Path accessPath;

    // What it does not say of itself, and the first refusal shows.
    volatile boolean needsRelaxedOrdering;
    volatile boolean armsOnlyForAnyCompletion;

    /** Whether a stopped queue pair's receives may never complete, as when the adapter has died. */
    volatile boolean mayNotFlush;

    // What verbs.h calls through the context's table of operations.
    final MemorySegment pollCq;
    final MemorySegment requestNotification;
    final MemorySegment postSend;
    final MemorySegment postReceive;

    /** Opens an entry of the library's device list. */
    Device(Library library, String name, long listed) throws IOException {
        this.library = library;
        this.name = name;
        int transport = Abi.LISTED_TRANSPORT.of(listed);
        if (transport != Abi.IBV_TRANSPORT_IB) {
            throw new IOException(name
                    + (transport == Abi.IBV_TRANSPORT_IWARP
                            ? " is an iWARP adapter, which is not supported"
                            : " is neither InfiniBand nor RoCE"));
        }
        accessPath = Path.of(Abi.LISTED_ACCESS_PATH.of(listed));
        context = library.create("open " + name, IBV_OPEN_DEVICE, listed);
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment attributes = arena.allocate(Abi.SCRATCH_BYTES, Long.BYTES);
            library.require("query " + name, IBV_QUERY_DEVICE, context, attributes.address());
            guid = Abi.DEVICE_GUID.get(attributes, 0);
            ports = Abi.DEVICE_PORTS.get(attributes);
            maxRequests = Abi.DEVICE_MAX_REQUESTS.get(attributes, 0);
            maxReads = Math.min(
                    Abi.DEVICE_MAX_READS_SERVED.get(attributes, 0), Abi.DEVICE_MAX_READS_STARTED.get(attributes, 0));
            hasAtomics = Abi.DEVICE_ATOMICS.get(attributes, 0) != Abi.IBV_ATOMIC_NONE;
            model = "vendor 0x%x, part %d, firmware %s"
                    .formatted(
                            Abi.DEVICE_VENDOR.get(attributes, 0),
                            Abi.DEVICE_PART.get(attributes, 0),
                            Abi.DEVICE_FIRMWARE.of(attributes.address()));
            if (maxReads < 1 || maxRequests < SendQueue.DEPTH) {
                throw new IOException(name + " lacks RDMA reads or queues of " + SendQueue.DEPTH + " requests");
            }
        } catch (IOException e) {
            close();
            throw e;
        }
        pollCq = MemorySegment.ofAddress(Abi.CONTEXT_POLL_CQ.of(context));
        requestNotification = MemorySegment.ofAddress(Abi.CONTEXT_REQ_NOTIFY_CQ.of(context));
        postSend = MemorySegment.ofAddress(Abi.CONTEXT_POST_SEND.of(context));
        postReceive = MemorySegment.ofAddress(Abi.CONTEXT_POST_RECV.of(context));
    }

    /** Returns the access flags that let a peer read, write and, if this adapter can, apply atomics. */
    int remoteAccess() {
        return Abi.IBV_ACCESS_REMOTE_READ
                | Abi.IBV_ACCESS_REMOTE_WRITE
                | (hasAtomics ? Abi.IBV_ACCESS_REMOTE_ATOMIC : 0);
    }

    void close() {
        library.call(IBV_CLOSE_DEVICE, context);
    }
}
