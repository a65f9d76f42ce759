package dev.yonder.core.link;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.control.JobKey;
import dev.yonder.core.route.LoneRank;
import dev.yonder.core.wire.Pipe;
import dev.yonder.spi.BackendContext;
import dev.yonder.spi.transport.Endpoint;
import dev.yonder.spi.transport.Link;
import dev.yonder.spi.transport.Transport;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.Random;
import java.util.Set;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

/** Whatever comes in on a new link, the handshake either waits for more or ends that link with a reason. */
class LinkSetupFuzzTest {
    private final Random random = new Random(4);

    @Test
    void shouldRefuseAnotherWireVersionByName() throws IOException {
        byte[] greeting = JobKey.newGreeting();
        ByteBuffer.wrap(greeting).putInt(4, 99);
        try (LoneRank rank = new LoneRank()) {
            assertThat(outcome(rank, _ -> greeting))
                    .isEqualTo("the other end has wire version 99, and this one has " + Handshake.WIRE_VERSION);
        }
    }

    @Test
    void shouldRefuseAnotherKeyAndAReflectedProof() throws IOException {
        byte[] mine = JobKey.newGreeting();
        try (LoneRank rank = new LoneRank()) {
            assertThat(outcome(rank, theirs -> join(mine, JobKey.random().proof(true, mine, theirs))))
                    .contains("another job key");
            assertThat(outcome(rank, theirs -> join(mine, rank.key.proof(false, mine, theirs))))
                    .contains("another job key");
        }
    }

    @Test
    void shouldSurviveDamagedHellos() throws IOException {
        byte[] mine = JobKey.newGreeting();
        byte[] card = "3;tcp,1,AAAA;shm,2,BBBB".getBytes(UTF_8);
        Set<String> outcomes = new HashSet<>();
        try (LoneRank rank = new LoneRank()) {
            for (int round = 0; round < 2000; round++) {
                byte[] hello = ByteBuffer.allocate(24 + card.length)
                        .putInt(20 + card.length)
                        .putInt(1)
                        .putLong(1)
                        .putLong(-1)
                        .put(card)
                        .array();
                hello[random.nextInt(hello.length)] = (byte) random.nextInt();
                outcomes.add(outcome(rank, theirs -> join(join(mine, rank.key.proof(true, mine, theirs)), hello))
                        .replaceAll(":.*|-?\\d+", "")
                        .lines()
                        .findFirst()
                        .orElseThrow());
            }
        }
        assertThat(outcomes)
                .contains(
                        "waiting",
                        "a hello of  bytes, where the limit is ",
                        "rank  is not a live peer",
                        "a list of transports that cannot be read");
    }

    /** Accepts a link whose other end answers the greeting with the given bytes. */
    private String outcome(LoneRank rank, Function<byte[], byte[]> answer) throws IOException {
        Pipe incoming = new Pipe(random);
        Link link = new Link() {
            private boolean greeted;

            @Override
            public long write(MemorySegment source, long offset, long length, boolean more) {
                if (!greeted) {
                    incoming.add(answer.apply(source.asSlice(offset, length).toArray(JAVA_BYTE)));
                }
                greeted = true;
                return length;
            }

            @Override
            public long read(MemorySegment destination, long offset, long length) {
                return incoming.read(destination, offset, length);
            }

            @Override
            public void close() {}
        };
        Unreachable unreachable = new Unreachable();
        LinkSetup handshake = new LinkSetup(
                rank.routes.links, new OpenTransport(unreachable, unreachable, 1), new GuardedLink(link), null, null);
        return rank.engine.call(() -> {
            try {
                do {
                    handshake.advance();
                } while (!incoming.isEmpty());
                return "waiting";
            } catch (IOException e) {
                return e.getMessage();
            }
        });
    }

    private static byte[] join(byte[] first, byte[] second) {
        return ByteBuffer.allocate(first.length + second.length)
                .put(first)
                .put(second)
                .array();
    }

    private static final class Unreachable implements Transport, Endpoint {
        @Override
        public String name() {
            return "none";
        }

        @Override
        public int priority() {
            return 0;
        }

        @Override
        public Endpoint open(BackendContext context) {
            return this;
        }

        @Override
        public byte[] address() {
            return new byte[0];
        }

        @Override
        public Link connect(byte[] address) throws IOException {
            throw new IOException("unreachable");
        }

        @Override
        public Link accept() {
            return null;
        }

        @Override
        public void close() {}
    }
}
