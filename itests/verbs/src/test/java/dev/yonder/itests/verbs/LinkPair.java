package dev.yonder.itests.verbs;

import dev.yonder.harness.Await;
import dev.yonder.spi.BackendContext;
import dev.yonder.spi.transport.Endpoint;
import dev.yonder.spi.transport.Link;
import dev.yonder.spi.transport.Transport;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.util.Map;
import java.util.Optional;

/** Two endpoints and a link between them, with the test in the core's part. The key is not yet proved. */
final class LinkPair implements AutoCloseable {
    final Endpoint origin;
    final Endpoint target;
    final Link dialled;
    Link accepted;

    private final MemorySegment scratch = Arena.ofAuto().allocate(1);
    private boolean acceptedIsClosed;

    interface Condition {
        boolean holds() throws IOException;
    }

    record Context(int rank, Map<String, String> settings) implements BackendContext {
        Context(Map<String, String> settings) {
            this(0, settings);
        }

        @Override
        public InetAddress bindAddress() {
            return InetAddress.getLoopbackAddress();
        }

        @Override
        public Optional<String> setting(String key) {
            return Optional.ofNullable(settings.get(key));
        }

        @Override
        public void wake() {}
    }

    LinkPair(Transport transport, Context ofOrigin, Context ofTarget) throws IOException {
        origin = transport.open(ofOrigin);
        target = transport.open(ofTarget);
        dialled = origin.connect(target.address());
        await(() -> (accepted = target.accept()) != null);
        greet();
    }

    /** Passes a byte each way. */
    void greet() {
        await(() -> dialled.write(scratch, 0, 1, false) == 1);
        await(() -> accepted.read(scratch, 0, 1) == 1);
        await(() -> accepted.write(scratch, 0, 1, false) == 1);
        await(() -> dialled.read(scratch, 0, 1) == 1);
    }

    void sayKeyIsProved() {
        accepted.onKeyProved();
        dialled.onKeyProved();
    }

    /** Returns once bytes have crossed the queue pairs, or throws why they cannot. */
    void connect() {
        sayKeyIsProved();
        greet();
    }

    /** Lets the target take what has come, as its progress thread would. */
    void serve() throws IOException {
        accepted.read(scratch, 0, 1);
    }

    void await(Condition condition) {
        Await.until("the adapter has done it", () -> {
            try {
                origin.poll(true);
                target.poll(true);
                return condition.holds();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        });
    }

    void closeAccepted() {
        if (!acceptedIsClosed) {
            acceptedIsClosed = true;
            accepted.close();
        }
    }

    @Override
    public void close() {
        dialled.close();
        closeAccepted();
        origin.close();
        target.close();
    }
}
