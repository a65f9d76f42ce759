package dev.yonder.core.link;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.yonder.spi.BackendContext;
import dev.yonder.spi.transport.Endpoint;
import dev.yonder.spi.transport.Link;
import dev.yonder.spi.transport.Transport;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongUnaryOperator;

/** A transport between the endpoints of one instance. It can have a defect, and its links can be broken. */
public final class MemoryTransport implements Transport {
    /** The endpoints and links that have not been closed. */
    final AtomicInteger unclosed = new AtomicInteger();

    private final List<Listener> listeners = new CopyOnWriteArrayList<>();
    private final List<AtomicBoolean> pipes = new CopyOnWriteArrayList<>();
    private final String name;
    private final int priority;
    private final LongUnaryOperator portion;
    private volatile Defect defect;
    private Network network = (_, _) -> Reach.OPEN;

    public enum Defect {
        NONE,
        LACKS_A_CLASS,
        REFUSES,
        ANSWERS_NOTHING,
        CHANGES_BYTES
    }

    /** What happens to the packets from one endpoint to another. */
    public enum Reach {
        OPEN,
        DROPS,
        REFUSES
    }

    /** Takes two endpoints, by the order in which they were opened. */
    public interface Network {
        Reach reach(int from, int to);
    }

    public MemoryTransport(Defect defect) {
        this("memory", 1, length -> length);
        this.defect = defect;
    }

    /** {@code portion} says how many of the bytes that a read or a write asks for it moves. */
    public MemoryTransport(String name, int priority, LongUnaryOperator portion) {
        this.name = name;
        this.priority = priority;
        this.portion = portion;
        defect = Defect.NONE;
    }

    public void setDefect(Defect newDefect) {
        defect = newDefect;
    }

    /** While a link is cut, its bytes and its close wait, as they do in TCP. */
    public void setNetwork(Network newNetwork) {
        network = newNetwork;
    }

    /** Breaks every link that there is. The bytes on their way are lost. */
    public void breakLinks() {
        pipes.forEach(broken -> broken.set(true));
        pipes.clear();
    }

    @Override
    public String name() {
        return name;
    }

    @Override
    public int priority() {
        return priority;
    }

    @Override
    public Endpoint open(BackendContext context) {
        Listener listener = new Listener();
        listeners.add(listener);
        unclosed.incrementAndGet();
        return listener;
    }

    private final class Listener implements Endpoint {
        final Queue<End> incoming = new ConcurrentLinkedQueue<>();
        volatile boolean closed;

        @Override
        public byte[] address() {
            return new byte[] {(byte) listeners.indexOf(this)};
        }

        @Override
        public Link connect(byte[] address) throws IOException {
            if (defect == Defect.LACKS_A_CLASS) {
                throw new NoClassDefFoundError("MemoryLink");
            }
            int self = listeners.indexOf(this);
            if (defect == Defect.REFUSES
                    || listeners.get(address[0]).closed
                    || network.reach(self, address[0]) == Reach.REFUSES) {
                throw new IOException("no route to it");
            }
            Queue<Byte> there = new ConcurrentLinkedQueue<>();
            Queue<Byte> back = new ConcurrentLinkedQueue<>();
            AtomicBoolean broken = new AtomicBoolean();
            AtomicBoolean closedByEither = new AtomicBoolean();
            pipes.add(broken);
            listeners
                    .get(address[0])
                    .incoming
                    .add(new End(
                            there,
                            defect == Defect.ANSWERS_NOTHING ? new ConcurrentLinkedQueue<>() : back,
                            broken,
                            closedByEither,
                            address[0],
                            self));
            unclosed.incrementAndGet();
            return new End(back, there, broken, closedByEither, self, address[0]);
        }

        @Override
        public Link accept() {
            End end = incoming.poll();
            unclosed.addAndGet(end == null ? 0 : 1);
            return end;
        }

        @Override
        public void close() {
            closed = true;
            unclosed.decrementAndGet();
        }
    }

    private final class End implements Link {
        private final Queue<Byte> in;
        private final Queue<Byte> out;
        private final AtomicBoolean broken;
        private final AtomicBoolean closed;
        private final int self;
        private final int peer;

        End(Queue<Byte> in, Queue<Byte> out, AtomicBoolean broken, AtomicBoolean closed, int self, int peer) {
            this.self = self;
            this.peer = peer;
            this.broken = broken;
            this.closed = closed;
            this.in = in;
            this.out = out;
        }

        private boolean isCut() {
            return network.reach(peer, self) != Reach.OPEN;
        }

        @Override
        public long write(MemorySegment source, long offset, long wanted, boolean more) throws IOException {
            if (broken.get() || (closed.get() && !isCut())) {
                throw new IOException("the link is gone");
            }
            long length = portion.applyAsLong(wanted);
            for (long i = 0; i < length; i++) {
                out.add(defect == Defect.CHANGES_BYTES ? 0 : source.get(JAVA_BYTE, offset + i));
            }
            return length;
        }

        @Override
        public long read(MemorySegment destination, long offset, long wanted) throws IOException {
            if (!broken.get() && isCut()) {
                return 0;
            }
            if (broken.get() || (closed.get() && in.isEmpty())) {
                throw new IOException("the link is gone");
            }
            long length = portion.applyAsLong(wanted);
            long count = 0;
            while (count < length && !in.isEmpty()) {
                destination.set(JAVA_BYTE, offset + count++, in.remove());
            }
            return count;
        }

        @Override
        public void close() {
            closed.set(true);
            unclosed.decrementAndGet();
        }
    }
}
