package dev.yonder.transport.verbs;

import static dev.yonder.transport.verbs.Library.Function.IBV_ALLOC_PD;
import static dev.yonder.transport.verbs.Library.Function.IBV_DEALLOC_PD;
import static dev.yonder.transport.verbs.Library.Function.IBV_DEREG_MR;
import static dev.yonder.transport.verbs.Library.Function.IBV_REG_MR;

import dev.yonder.spi.transport.RdmaDevice;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/** One endpoint's protection domain and the memory in it, which no other endpoint's peers can reach. Thread-safe. */
final class ProtectionDomain {
    final VerbsSettings settings;
    final Device device;
    final Library library;
    final long pointer;
    private final InetAddress jobAddress;
    private final Set<Memory> registered = ConcurrentHashMap.newKeySet();

    /** Shared by registrations, which may be slow, and taken alone by close. */
    private final ReadWriteLock lock = new ReentrantReadWriteLock();

    private boolean closed;

    /** Guarded by this. */
    private Port port;

    private volatile boolean portChanged;

    /** A memory region. */
    final class Memory implements RdmaDevice.Registration {
        final MemorySegment segment;
        final int localKey;
        private final int remoteKey;
        private final long region;

        private Memory(MemorySegment segment, long region) {
            this.segment = segment;
            this.region = region;
            localKey = Abi.MR_LOCAL_KEY.of(region);
            remoteKey = Abi.MR_REMOTE_KEY.of(region);
        }

        @Override
        public long key() {
            return Integer.toUnsignedLong(remoteKey);
        }

        /** A second caller waits for the first, so that neither returns while the device has the memory. */
        @Override
        public void close() {
            lock.readLock().lock();
            try {
                synchronized (this) {
                    if (registered.remove(this)) {
                        library.call(IBV_DEREG_MR, region);
                    }
                }
            } finally {
                lock.readLock().unlock();
            }
        }
    }

    /** The caller closes the port's adapter afterwards. */
    ProtectionDomain(Port port, VerbsSettings settings, InetAddress jobAddress) throws IOException {
        this.port = port;
        this.settings = settings;
        this.jobAddress = jobAddress;
        device = port.device;
        library = device.library;
        pointer = library.create("make a protection domain on " + device.name, IBV_ALLOC_PD, device.context);
    }

    /** Returns the port as it is now, or throws why it cannot be used. It may block. */
    synchronized Port port() throws IOException {
        if (portChanged) {
            portChanged = false;
            try {
                port = new Port(device, port.number, settings, jobAddress);
            } catch (IOException e) {
                portChanged = true;
                throw e;
            }
        }
        return port;
    }

    /** Says that the port's state, addresses or partitions may have changed. It does not block. */
    void notePortChange() {
        portChanged = true;
    }

    Memory register(MemorySegment memory, RdmaDevice.Access access) throws IOException {
        if (!memory.isNative()) {
            throw new IllegalArgumentException("heap memory cannot go to a device");
        }
        int flags = (memory.isReadOnly() ? 0 : Abi.IBV_ACCESS_LOCAL_WRITE)
                | switch (access) {
                    case NONE -> 0;
                    case READ -> Abi.IBV_ACCESS_REMOTE_READ;
                    case READ_WRITE -> device.remoteAccess();
                };
        lock.readLock().lock();
        try {
            if (closed) {
                throw new IOException("the endpoint on " + device.name + " has closed");
            }
            Memory made = new Memory(memory, createRegion(memory, flags));
            registered.add(made);
            return made;
        } finally {
            lock.readLock().unlock();
        }
    }

    /** Asks for relaxed ordering only of an adapter that refuses to work without it. */
    private long createRegion(MemorySegment memory, int flags) throws IOException {
        String what = "register " + memory.byteSize() + " bytes with " + device.name;
        if (!device.needsRelaxedOrdering) {
            try {
                return library.create(what, IBV_REG_MR, pointer, memory.address(), memory.byteSize(), flags);
            } catch (Library.Refusal e) {
                if (e.errno != Abi.EOPNOTSUPP) {
                    throw e;
                }
            }
        }
        long region = library.create(
                what,
                IBV_REG_MR,
                pointer,
                memory.address(),
                memory.byteSize(),
                flags | Abi.IBV_ACCESS_RELAXED_ORDERING);
        device.needsRelaxedOrdering = true;
        return region;
    }

    /** Called after its queue pairs have closed. */
    void close() {
        lock.writeLock().lock();
        try {
            closed = true;
            List.copyOf(registered).forEach(Memory::close);
            library.call(IBV_DEALLOC_PD, pointer);
        } finally {
            lock.writeLock().unlock();
        }
    }
}
