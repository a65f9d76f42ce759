package dev.yonder.core.link;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.control.Handshake;
import dev.yonder.control.JobKey;
import dev.yonder.core.Mesh;
import dev.yonder.core.member.PeerAddress;
import dev.yonder.core.route.LoneRank;
import dev.yonder.core.wire.Pipe;
import dev.yonder.settings.Encryption;
import dev.yonder.spi.BackendContext;
import dev.yonder.spi.transport.Endpoint;
import dev.yonder.spi.transport.Link;
import dev.yonder.spi.transport.Transport;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.Random;
import java.util.Set;
import java.util.UUID;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

/** Whatever comes in on a new link, its setup either waits for more or ends that link with a reason. */
class LinkSetupFuzzTest {
    private final Random random = new Random(4);

    @Test
    void shouldRefuseAnotherWireVersionByName() throws IOException {
        byte[] greeting = new Handshake(JobKey.random(), true, false).greeting();
        ByteBuffer.wrap(greeting).putInt(4, 99);
        try (LoneRank rank = new LoneRank()) {
            assertThat(outcome(rank, _ -> greeting))
                    .isEqualTo("the other end has wire version 99, and this one has " + Handshake.WIRE_VERSION);
        }
    }

    @Test
    void shouldRefuseAnotherKeyAndAProofOfTheWrongEnd() throws IOException {
        try (LoneRank rank = new LoneRank()) {
            assertThat(outcome(rank, theirs -> prove(JobKey.random(), true, theirs)))
                    .contains("another job key");
            assertThat(outcome(rank, theirs -> prove(rank.key, false, theirs))).contains("another job key");
        }
    }

    @Test
    void shouldRefuseAHelloForAnotherMemberOrFromOne() throws IOException {
        try (LoneRank rank = new LoneRank()) {
            UUID other = new UUID(1, 2);
            assertThat(outcomeOf(rank, hello(other, rank.mesh.peers.id(1), 1)))
                    .startsWith("a hello for member " + other);
            assertThat(outcomeOf(rank, hello(rank.mesh.peers.id(0), other, 1))).endsWith("is not a live peer");
        }
    }

    @Test
    void shouldFailAStreamWhosePeerHasBegunAnotherSession() throws IOException {
        try (LoneRank rank = new LoneRank()) {
            outcomeOf(rank, hello(rank.mesh.peers.id(0), rank.mesh.peers.id(1), 1));
            outcomeOf(rank, hello(rank.mesh.peers.id(0), rank.mesh.peers.id(1), 1));
            assertThat(rank.mesh.target(1).refusal()).isNull();

            outcomeOf(rank, hello(rank.mesh.peers.id(0), rank.mesh.peers.id(1), 3));

            assertThat(rank.mesh.target(1).refusal().text()).isEqualTo("rank 1 has begun another session");
        }
    }

    @Test
    void shouldSurviveDamagedHellos() throws IOException {
        Set<String> outcomes = new HashSet<>();
        try (LoneRank rank = new LoneRank()) {
            for (int round = 0; round < 2000; round++) {
                byte[] hello = hello(rank.mesh.peers.id(0), rank.mesh.peers.id(1), 1);
                hello[random.nextInt(hello.length)] = (byte) random.nextInt();
                outcomes.add(outcomeOf(rank, hello).replaceAll("(?s):.*|\\S*\\d\\S*", ""));
            }
        }
        assertThat(outcomes)
                .contains(
                        "waiting",
                        "a hello of  bytes, where the limit is ",
                        "member  with serial  is not a live peer",
                        "a list of transports that cannot be read");
    }

    private static byte[] hello(UUID to, UUID from, long session) throws IOException {
        return new Hello(
                        to,
                        new Mesh.Location(from, 0, 0, new InetSocketAddress(InetAddress.getLoopbackAddress(), 1)),
                        1,
                        session,
                        0,
                        1,
                        -1,
                        PeerAddress.decode("3;tcp,1,AAAA;shm,2,BBBB"))
                .encode();
    }

    /** Returns a greeting, and the proof that answers theirs. */
    private static byte[] prove(JobKey key, boolean dialler, byte[] theirs) {
        Handshake handshake = new Handshake(key, dialler, false);
        try {
            handshake.takeGreeting(theirs);
            return join(handshake.greeting(), handshake.proof());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private String outcomeOf(LoneRank rank, byte[] hello) throws IOException {
        return outcome(rank, theirs -> join(prove(rank.key, true, theirs), hello));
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
        LinkSetup setup = new LinkSetup(
                rank.routes.links,
                new OpenTransport(unreachable, unreachable, 1, 1, Encryption.REMOTE, true),
                new GuardedLink(link),
                null,
                null);
        return rank.engine.call(() -> {
            try {
                do {
                    setup.advance();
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
