package dev.yonder.itests.transports;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.linux.Epoll;
import dev.yonder.spi.BackendContext;
import dev.yonder.spi.transport.Endpoint;
import dev.yonder.spi.transport.Link;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What the SPI asks of every transport. A new transport adds its name to {@link #NAMES}; {@code itests/verbs} sets its own. */
@ParameterizedClass
@FieldSource("NAMES")
class TransportContractTest {
    static final List<String> NAMES =
            List.of(System.getProperty("yonder.test.transports", "shm,tcp").split(",", -1));
    private static final int DEADLINE_MS = 1000 * Integer.getInteger("yonder.test.deadline", 20);
    private static TransportBundles bundles;

    private final String name;
    private final MemorySegment scratch = Arena.ofAuto().allocate(1 << 20);
    private final Set<Link> links = new HashSet<>();
    private Endpoint dialler;
    private Endpoint acceptor;

    private record Pair(Link dialled, Link accepted) {}

    private interface Condition {
        boolean holds() throws IOException;
    }

    TransportContractTest(String name) {
        this.name = name;
    }

    @BeforeAll
    static void startFramework(@TempDir Path storage) throws Exception {
        bundles = new TransportBundles(storage, NAMES);
    }

    @AfterAll
    static void stopFramework() throws Exception {
        bundles.close();
    }

    @BeforeEach
    void openEndpoints() throws Exception {
        dialler = open();
        acceptor = open();
    }

    @AfterEach
    void closeEndpoints() {
        List.copyOf(links).forEach(this::close);
        dialler.close();
        acceptor.close();
    }

    @Test
    void shouldRunHereAndListenAtANewAddressEachTime() throws Exception {
        assertThat(bundles.transport(name).unavailableReason()).isEmpty();
        assertThat(dialler.address()).isNotEqualTo(acceptor.address()).hasSizeLessThanOrEqualTo(512);
    }

    @Test
    void shouldCarryBytesBothWaysInOrderWhateverTheirCuts() throws IOException {
        Pair pair = connect();
        Random random = new Random(1);
        Flow forth = new Flow(pair.dialled, pair.accepted, random, 12 << 20);
        Flow back = new Flow(pair.accepted, pair.dialled, random, 12 << 20);
        await(() -> Boolean.logicalAnd(forth.step(), back.step()));
        assertThat(forth.mismatch()).isEqualTo(-1);
        assertThat(back.mismatch()).isEqualTo(-1);
    }

    @Test
    void shouldKeepManyLinksApart() throws IOException {
        Random random = new Random(2);
        List<Flow> flows = new ArrayList<>();
        for (int i = 0; i < 80; i++) {
            Pair pair = connect();
            flows.add(
                    i % 2 == 0
                            ? new Flow(pair.dialled, pair.accepted, random, 50_000)
                            : new Flow(pair.accepted, pair.dialled, random, 50_000));
        }
        for (Flow flow : flows) {
            await(flow::step);
        }
        assertThat(flows).allMatch(flow -> flow.mismatch() == -1);
    }

    @Test
    void shouldReadNothingFromAQuietLink() throws IOException {
        Pair pair = connect();
        assertThat(pair.accepted.read(scratch, 0, 100)).isZero();
        assertThat(pair.dialled.read(scratch, 0, 100)).isZero();
        assertThat(acceptor.arm()).isTrue();
        assertThat(signals(acceptor, 0)).isFalse();
    }

    @Test
    void shouldSignalBytesThatComeWhileArmed() throws IOException {
        Pair pair = connect();
        assertThat(acceptor.arm()).isTrue();
        pair.dialled.write(scratch, 0, 1, false);
        assertThat(signals(acceptor, DEADLINE_MS)).isTrue();
    }

    @Test
    void shouldNotSleepOnBytesThatCameBeforeArming() throws IOException {
        connect().dialled.write(scratch, 0, 1, false);
        assertThat(!acceptor.arm() || signals(acceptor, DEADLINE_MS)).isTrue();
    }

    /** A transport need not park its links. One that does must report bytes and breaks, each once. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void shouldReportTheNextEventOfAParkedLink(boolean breaks) throws IOException {
        Pair pair = connect();
        AtomicLong events = new AtomicLong();
        boolean parked = pair.accepted.park(events::incrementAndGet);
        acceptor.poll(true);
        assertThat(events).hasValue(0);
        assertThat(acceptor.arm()).isTrue();

        if (breaks) {
            close(pair.dialled);
        } else {
            pair.dialled.write(scratch, 0, 1, false);
        }
        assertThat(signals(acceptor, DEADLINE_MS)).isTrue();
        acceptor.disarm();
        await(() -> !parked || events.get() > 0);
        acceptor.poll(true);
        assertThat(events).hasValue(parked ? 1 : 0);
    }

    @Test
    void shouldSignalANewConnection() throws IOException {
        assertThat(acceptor.arm()).isTrue();
        links.add(dialler.connect(acceptor.address()));
        assertThat(signals(acceptor, DEADLINE_MS)).isTrue();
    }

    @Test
    void shouldWriteShortWhenFullAndSignalRoom() throws IOException {
        Pair pair = connect();
        AtomicLong unread = new AtomicLong();
        await(() -> {
            long count = pair.dialled.write(scratch, 0, scratch.byteSize(), false);
            unread.addAndGet(count);
            return count == 0;
        });
        boolean asleep = dialler.arm();
        while (unread.get() > 0) {
            acceptor.poll(true);
            unread.addAndGet(-pair.accepted.read(scratch, 0, scratch.byteSize()));
        }
        assertThat(!asleep || signals(dialler, DEADLINE_MS)).isTrue();
        dialler.disarm();
        await(() -> pair.dialled.write(scratch, 0, 1, false) == 1);
    }

    @Test
    void shouldDeliverWhatWasSentBeforeACloseAndThenThrow() throws IOException {
        Pair pair = connect();
        assertThat(pair.dialled.write(scratch, 0, 1000, false)).isEqualTo(1000);
        close(pair.dialled);
        AtomicLong read = new AtomicLong();
        assertThatThrownBy(() -> await(() -> read.addAndGet(pair.accepted.read(scratch, 0, 7)) < 0))
                .isInstanceOf(IOException.class);
        assertThat(read).hasValue(1000);
    }

    @Test
    void shouldSignalABreakAndFailWrites() throws IOException {
        Pair pair = connect();
        assertThat(dialler.arm()).isTrue();
        close(pair.accepted);
        assertThat(signals(dialler, DEADLINE_MS)).isTrue();
        dialler.disarm();
        assertThatThrownBy(() -> await(() -> pair.dialled.write(scratch, 0, 1, false) < 0))
                .isInstanceOf(IOException.class);
    }

    @Test
    void shouldFailToReachAnEndpointThatHasClosed() throws Exception {
        Endpoint gone = open();
        byte[] address = gone.address();
        gone.close();
        assertThatThrownBy(() -> {
                    Link link = dialler.connect(address);
                    links.add(link);
                    await(() -> link.write(scratch, 0, 1, false) < 0);
                })
                .isInstanceOf(IOException.class);
    }

    @Test
    void shouldRefuseAnAddressThatIsNotItsOwnKind() {
        assertThatThrownBy(() -> dialler.connect(new byte[200]))
                .isInstanceOf(IOException.class)
                .hasMessageContaining("200 bytes");
    }

    @Test
    void shouldLeaveNoDescriptorMappingOrThread() throws Exception {
        List<Long> before = holdings();
        for (int i = 0; i < 20; i++) {
            connect();
            links.add(dialler.connect(acceptor.address()));
            closeEndpoints();
            openEndpoints();
        }
        assertThat(holdings()).isEqualTo(before);
    }

    private static List<Long> holdings() throws IOException {
        try (Stream<Path> descriptors = Files.list(Path.of("/proc/self/fd"))) {
            return List.of(
                    descriptors.count(),
                    Files.readAllLines(Path.of("/proc/self/maps")).stream()
                            .filter(line -> line.contains("yonder-"))
                            .count(),
                    (long) Thread.activeCount());
        }
    }

    private Endpoint open() throws Exception {
        return bundles.transport(name).open(new BackendContext() {
            @Override
            public int rank() {
                return 0;
            }

            @Override
            public InetAddress bindAddress() {
                return InetAddress.getLoopbackAddress();
            }

            @Override
            public Optional<String> setting(String key) {
                return Optional.empty();
            }

            @Override
            public void wake() {}
        });
    }

    /** Connects, and passes a byte each way before the proof and after it, so that the link is fully made. */
    private Pair connect() throws IOException {
        Link dialled = dialler.connect(acceptor.address());
        AtomicReference<Link> incoming = new AtomicReference<>();
        await(() -> {
            incoming.set(acceptor.accept());
            return incoming.get() != null;
        });
        Link accepted = incoming.get();
        links.addAll(List.of(dialled, accepted));
        greet(dialled, accepted);
        accepted.onKeyProved();
        dialled.onKeyProved();
        greet(dialled, accepted);
        return new Pair(dialled, accepted);
    }

    private void greet(Link dialled, Link accepted) throws IOException {
        await(new Flow(dialled, accepted, new Random(0), 1)::step);
        await(new Flow(accepted, dialled, new Random(0), 1)::step);
    }

    private void close(Link link) {
        links.remove(link);
        link.close();
    }

    private void await(Condition condition) throws IOException {
        long startNs = System.nanoTime();
        do {
            assertThat(Duration.ofNanos(System.nanoTime() - startNs)).isLessThan(Duration.ofMillis(DEADLINE_MS));
            dialler.poll(true);
            acceptor.poll(true);
        } while (!condition.holds());
    }

    private static boolean signals(Endpoint endpoint, int timeoutMs) throws IOException {
        try (Epoll epoll = new Epoll()) {
            epoll.add(endpoint.descriptor());
            return epoll.await(timeoutMs) > 0;
        }
    }

    /** Random bytes on their way through a link, in writes and reads of random lengths. */
    private static final class Flow {
        private final Link from;
        private final Link to;
        private final Random random;
        private final MemorySegment source;
        private final MemorySegment destination;
        private long written;
        private long read;

        Flow(Link from, Link to, Random random, int length) {
            this.from = from;
            this.to = to;
            this.random = random;
            byte[] bytes = new byte[length];
            random.nextBytes(bytes);
            source = Arena.ofAuto().allocateFrom(JAVA_BYTE, bytes);
            destination = Arena.ofAuto().allocate(length);
        }

        boolean step() throws IOException {
            if (written < source.byteSize()) {
                written += from.write(source, written, cut(written), false);
            }
            if (read < source.byteSize()) {
                read += to.read(destination, read, cut(read));
            }
            return read == source.byteSize();
        }

        private long cut(long at) {
            return Math.min(source.byteSize() - at, 1 + random.nextInt(1 << random.nextInt(21)));
        }

        long mismatch() {
            return source.mismatch(destination);
        }
    }
}
