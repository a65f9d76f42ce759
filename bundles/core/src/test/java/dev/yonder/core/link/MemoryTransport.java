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
import java.util.concurrent.atomic.AtomicInteger;

/** A transport between the endpoints of one instance, which can have a defect. */
public final class MemoryTransport implements Transport {
    /** The endpoints and links that have not been closed. */
    final AtomicInteger unclosed = new AtomicInteger();

    private final List<Listener> listeners = new CopyOnWriteArrayList<>();
    private final Defect defect;

    public enum Defect {
        NONE,
        LACKS_A_CLASS,
        REFUSES,
        ANSWERS_NOTHING,
        CHANGES_BYTES
    }

    public MemoryTransport(Defect defect) {
        this.defect = defect;
    }

    @Override
    public String name() {
        return "memory";
    }

    @Override
    public int priority() {
        return 1;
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

        @Override
        public byte[] address() {
            return new byte[] {(byte) listeners.indexOf(this)};
        }

        @Override
        public Link connect(byte[] address) throws IOException {
            if (defect == Defect.LACKS_A_CLASS) {
                throw new NoClassDefFoundError("MemoryLink");
            }
            if (defect == Defect.REFUSES) {
                throw new IOException("no route to it");
            }
            Queue<Byte> there = new ConcurrentLinkedQueue<>();
            Queue<Byte> back = new ConcurrentLinkedQueue<>();
            listeners
                    .get(address[0])
                    .incoming
                    .add(new End(there, defect == Defect.ANSWERS_NOTHING ? new ConcurrentLinkedQueue<>() : back));
            unclosed.incrementAndGet();
            return new End(back, there);
        }

        @Override
        public Link accept() {
            End end = incoming.poll();
            unclosed.addAndGet(end == null ? 0 : 1);
            return end;
        }

        @Override
        public void close() {
            unclosed.decrementAndGet();
        }
    }

    private final class End implements Link {
        private final Queue<Byte> in;
        private final Queue<Byte> out;

        End(Queue<Byte> in, Queue<Byte> out) {
            this.in = in;
            this.out = out;
        }

        @Override
        public long write(MemorySegment source, long offset, long length, boolean more) {
            for (long i = 0; i < length; i++) {
                out.add(defect == Defect.CHANGES_BYTES ? 0 : source.get(JAVA_BYTE, offset + i));
            }
            return length;
        }

        @Override
        public long read(MemorySegment destination, long offset, long length) {
            long count = 0;
            while (count < length && !in.isEmpty()) {
                destination.set(JAVA_BYTE, offset + count++, in.remove());
            }
            return count;
        }

        @Override
        public void close() {
            unclosed.decrementAndGet();
        }
    }
}
