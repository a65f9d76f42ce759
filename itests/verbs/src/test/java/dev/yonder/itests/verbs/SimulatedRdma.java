package dev.yonder.itests.verbs;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.spi.BackendContext;
import dev.yonder.spi.transport.Endpoint;
import dev.yonder.spi.transport.Link;
import dev.yonder.spi.transport.RdmaDevice;
import dev.yonder.spi.transport.TransferQueue;
import dev.yonder.spi.transport.Transport;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.SplittableRandom;
import java.util.function.LongUnaryOperator;

/**
 * A test double of an RDMA transport, for ranks in one JVM. Transfers happen late and are reported later, as on a network, and
 * a break loses the reports. It notes what a real adapter would suffer in silence. One lock guards the whole fabric.
 */
final class SimulatedRdma implements Transport {
    /** Odd, so that transfers are split at odd places. */
    private static final long MAX_TRANSFER_BYTES = 300_001;

    private static final int DEPTH = 48;
    private static final int MAX_MESSAGES = 16;
    private static final int MAX_MESSAGE_BYTES = 32 << 10;

    private final SplittableRandom random = new SplittableRandom(Long.getLong("yonder.test.seed", 1));
    private final Map<Long, Port> ports = new HashMap<>();
    private final Map<Long, Memory> registered = new HashMap<>();
    private final List<String> abuses = new ArrayList<>();
    private long lastId;
    private boolean removed;

    @Override
    public String name() {
        return "verbs";
    }

    @Override
    public int priority() {
        return 50;
    }

    @Override
    public synchronized Endpoint open(BackendContext context) throws IOException {
        if (removed) {
            throw new IOException("the adapter has been removed");
        }
        Port port = new Port(++lastId, context);
        ports.put(port.id, port);
        return port;
    }

    /** Removes every rank's adapter at once, or puts them back. */
    synchronized void setRemoved(boolean remove) {
        removed = remove;
        for (Port port : remove ? ports.values() : List.<Port>of()) {
            port.failure = Optional.of("the adapter has been removed");
            port.ends.forEach(end -> end.fail(port.failure.get()));
            port.context.wake();
        }
    }

    synchronized List<String> abuses() {
        return List.copyOf(abuses);
    }

    synchronized long exposedRegions() {
        return registered.values().stream()
                .filter(memory -> memory.access != RdmaDevice.Access.NONE)
                .count();
    }

    private final class Memory implements RdmaDevice.Registration {
        final long key = ++lastId;
        final Port port;
        final MemorySegment segment;
        final RdmaDevice.Access access;

        Memory(Port port, MemorySegment segment, RdmaDevice.Access access) {
            this.port = port;
            this.segment = segment;
            this.access = access;
        }

        @Override
        public long key() {
            return key;
        }

        @Override
        public void close() {
            synchronized (SimulatedRdma.this) {
                if (registered.remove(key) != null && !segment.scope().isAlive()) {
                    abuses.add("memory was freed while it was registered");
                }
            }
        }

        MemorySegment at(long address, long length) {
            if (!registered.containsKey(key)) {
                throw new IllegalStateException("a transfer used memory that is not registered");
            }
            return segment.asSlice(address - segment.address(), length);
        }
    }

    private final class Port implements Endpoint, RdmaDevice {
        final long id;
        final BackendContext context;
        final Deque<End> incoming = new ArrayDeque<>();
        final List<End> ends = new ArrayList<>();
        Optional<String> failure = Optional.empty();

        Port(long id, BackendContext context) {
            this.id = id;
            this.context = context;
        }

        @Override
        public byte[] address() {
            return ByteBuffer.allocate(Long.BYTES).putLong(id).array();
        }

        @Override
        public Link connect(byte[] address) throws IOException {
            synchronized (SimulatedRdma.this) {
                Port other = ports.get(ByteBuffer.wrap(address).getLong());
                if (other == null) {
                    throw new IOException("nothing listens there");
                }
                End end = new End(this);
                end.peer = new End(other);
                end.peer.peer = end;
                other.incoming.add(end.peer);
                other.context.wake();
                return end;
            }
        }

        @Override
        public Link accept() {
            synchronized (SimulatedRdma.this) {
                return incoming.poll();
            }
        }

        @Override
        public boolean arm() {
            synchronized (SimulatedRdma.this) {
                return incoming.isEmpty() && ends.stream().noneMatch(End::hasNews);
            }
        }

        @Override
        public Optional<String> failure() {
            synchronized (SimulatedRdma.this) {
                return failure;
            }
        }

        @Override
        public RdmaDevice device() {
            return this;
        }

        @Override
        public Registration register(MemorySegment segment, Access access) throws IOException {
            synchronized (SimulatedRdma.this) {
                if (!ports.containsKey(id)) {
                    throw new IOException("the endpoint has closed");
                }
                Memory memory = new Memory(this, segment, access);
                registered.put(memory.key, memory);
                return memory;
            }
        }

        @Override
        public OptionalLong atomicsDomain() {
            return OptionalLong.of(1);
        }

        @Override
        public Link loopback() {
            synchronized (SimulatedRdma.this) {
                return new End(this);
            }
        }

        @Override
        public void close() {
            synchronized (SimulatedRdma.this) {
                incoming.forEach(End::close);
                if (!ends.isEmpty()) {
                    abuses.add("an endpoint was closed before its links");
                }
                ports.remove(id);
                registered.values().removeIf(memory -> memory.port == this);
            }
        }
    }

    private interface Transfer {
        void carryOut() throws IOException;
    }

    private final class End implements Link, TransferQueue {
        final Port port;
        final Deque<MemorySegment> messages = new ArrayDeque<>();
        final Deque<Transfer> waiting = new ArrayDeque<>();
        End peer = this;
        String failure;
        boolean open;
        long carriedOut;
        long completed;
        long writesStored;

        End(Port port) {
            this.port = port;
            port.ends.add(this);
        }

        boolean hasNews() {
            return failure != null || !messages.isEmpty() || !waiting.isEmpty() || completed < carriedOut;
        }

        void checkSound() throws IOException {
            if (failure != null) {
                throw new IOException(failure);
            }
        }

        void fail(String why) {
            for (End end : List.of(this, peer)) {
                end.failure = end.failure == null ? why : end.failure;
                end.port.context.wake();
            }
        }

        @Override
        public long write(MemorySegment source, long offset, long length, boolean more) throws IOException {
            synchronized (SimulatedRdma.this) {
                checkSound();
                long count = peer.messages.size() == MAX_MESSAGES ? 0 : Math.min(length, MAX_MESSAGE_BYTES);
                if (count > 0) {
                    peer.messages.add(
                            MemorySegment.ofArray(source.asSlice(offset, count).toArray(JAVA_BYTE)));
                    peer.port.context.wake();
                }
                return count;
            }
        }

        @Override
        public long read(MemorySegment destination, long offset, long length) throws IOException {
            synchronized (SimulatedRdma.this) {
                MemorySegment message = messages.poll();
                if (message == null) {
                    checkSound();
                    return 0;
                }
                long count = Math.min(length, message.byteSize());
                MemorySegment.copy(message, 0, destination, offset, count);
                if (count < message.byteSize()) {
                    messages.push(message.asSlice(count));
                }
                peer.port.context.wake();
                return count;
            }
        }

        @Override
        public TransferQueue openTransfers() {
            synchronized (SimulatedRdma.this) {
                open = true;
                return this;
            }
        }

        @Override
        public long room() {
            synchronized (SimulatedRdma.this) {
                return waiting.size() < DEPTH ? MAX_TRANSFER_BYTES : 0;
            }
        }

        private void add(long length, Transfer transfer) {
            synchronized (SimulatedRdma.this) {
                if (length < 1 || length > room()) {
                    abuses.add("a transfer of " + length + " bytes, with room for " + room());
                }
                waiting.add(transfer);
            }
        }

        private MemorySegment remote(long key, long address, long length, boolean write) throws IOException {
            Memory memory = registered.get(key);
            if (memory == null && key <= lastId) {
                abuses.add("a transfer presented a key that had ended");
            }
            if (memory == null
                    || memory.port != peer.port
                    || !peer.open
                    || memory.access == RdmaDevice.Access.NONE
                    || (write && memory.access == RdmaDevice.Access.READ)) {
                throw new IOException("remote access error");
            }
            return memory.at(address, length);
        }

        @Override
        public void write(RdmaDevice.Registration local, long at, long length, long key, long address) {
            add(length, () -> {
                remote(key, address, length, true).copyFrom(((Memory) local).at(at, length));
                peer.writesStored++;
            });
        }

        @Override
        public void read(RdmaDevice.Registration local, long at, long length, long key, long address) {
            add(length, () -> ((Memory) local).at(at, length).copyFrom(remote(key, address, length, false)));
        }

        @Override
        public void fetchAndAdd(RdmaDevice.Registration local, long at, long key, long address, long operand) {
            atomic(local, at, key, address, old -> old + operand);
        }

        @Override
        public void compareAndSwap(
                RdmaDevice.Registration local, long at, long key, long address, long expected, long value) {
            atomic(local, at, key, address, old -> old == expected ? value : old);
        }

        /** Not atomic against the CPU, like the adapters that report {@code ATOMIC_HCA}. */
        private void atomic(RdmaDevice.Registration local, long at, long key, long address, LongUnaryOperator change) {
            add(Long.BYTES, () -> {
                MemorySegment word = remote(key, address, Long.BYTES, true);
                long old = word.get(JAVA_LONG, 0);
                ((Memory) local).at(at, Long.BYTES).set(JAVA_LONG, 0, old);
                word.set(JAVA_LONG, 0, change.applyAsLong(old));
            });
        }

        @Override
        public void advance() throws IOException {
            synchronized (SimulatedRdma.this) {
                checkSound();
                completed += random.nextLong(carriedOut - completed + 1);
                carryOut(random.nextInt(waiting.size() + 1));
                checkSound();
            }
        }

        private void carryOut(int count) {
            try {
                for (int i = 0; i < count && failure == null; i++, carriedOut++) {
                    waiting.remove().carryOut();
                }
            } catch (IOException e) {
                fail(e.getMessage());
            } catch (RuntimeException e) {
                abuses.add(e.toString());
                fail(e.toString());
            }
        }

        @Override
        public long completed() {
            synchronized (SimulatedRdma.this) {
                return completed;
            }
        }

        @Override
        public long writesStored() {
            synchronized (SimulatedRdma.this) {
                return writesStored;
            }
        }

        /** Like verbs, it first lets its own transfers finish, but not its peer's. */
        @Override
        public void close() {
            synchronized (SimulatedRdma.this) {
                carryOut(waiting.size());
                completed = failure == null ? carriedOut : completed;
                fail("the link was closed");
                port.ends.remove(this);
            }
        }
    }
}
