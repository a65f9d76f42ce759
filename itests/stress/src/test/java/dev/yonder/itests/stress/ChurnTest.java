package dev.yonder.itests.stress;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.AtomicOp;
import dev.yonder.DataType;
import dev.yonder.control.JobKey;
import dev.yonder.core.RemoteRegion;
import dev.yonder.core.mesh.LocalMesh;
import dev.yonder.core.progress.ProgressEngine;
import dev.yonder.settings.Settings;
import dev.yonder.spi.transport.Transport;
import dev.yonder.transport.shm.ShmTransport;
import dev.yonder.transport.tcp.TcpTransport;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Outsiders come and go past one owner, on the real transports. Each is a bare mesh, since a framework takes too long to start. */
class ChurnTest {
    private static final int MEMBERS = Integer.getInteger("yonder.test.members", 10_000);
    private static final long DEADLINE_NS = Duration.ofMinutes(3).toNanos();

    private final Settings settings = new Settings(Map.of());
    private final JobKey key = JobKey.random();

    private record Footprint(long heapBytes, int threads, long descriptors, long mappings) {
        static Footprint now() throws IOException {
            System.gc();
            try (Stream<Path> open = Files.list(Path.of("/proc/self/fd"));
                    Stream<String> maps = Files.lines(Path.of("/proc/self/maps"))) {
                return new Footprint(
                        ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed(),
                        ManagementFactory.getThreadMXBean().getThreadCount(),
                        open.count(),
                        maps.filter(line -> line.contains("memfd:yonder")).count());
            }
        }

        /** A session's own objects take kilobytes, so this is well below one for each member. */
        boolean isLevelWith(Footprint earlier) {
            return heapBytes <= earlier.heapBytes + 50L * MEMBERS
                    && threads <= earlier.threads
                    && descriptors <= earlier.descriptors
                    && mappings <= earlier.mappings;
        }
    }

    private LocalMesh start(ProgressEngine engine, Transport... transports) throws IOException {
        LocalMesh mesh =
                LocalMesh.open(engine, settings, key, InetAddress.getLoopbackAddress(), true, _ -> Optional.empty());
        Stream.of(transports).forEach(transport -> assertEquals("", mesh.transports.offer(transport)));
        mesh.add(mesh.contact(), null, false);
        mesh.start();
        return mesh;
    }

    @Test
    void shouldLeaveNothingOfTenThousandOutsiders() throws IOException {
        try (ProgressEngine owners = ProgressEngine.start(100_000_000);
                ProgressEngine visitors = ProgressEngine.start(100_000_000)) {
            LocalMesh owner = start(owners, new ShmTransport(), new TcpTransport());
            try (Arena arena = owner.memory().newArena()) {
                long id = owner.members().newOpenId();
                MemorySegment counter = owner.memory().exposeNew(id, arena, Long.BYTES);

                visit(visitors, owner, id, MEMBERS / 10);
                Footprint early = settled(owner, _ -> true);
                visit(visitors, owner, id, MEMBERS - MEMBERS / 10);
                Footprint late = settled(owner, now -> now.isLevelWith(early));

                System.out.println(
                        "after " + MEMBERS / 10 + " outsiders: " + early + "; after " + MEMBERS + ": " + late);
                assertTrue(late.isLevelWith(early), early + " grew to " + late);
                assertEquals(2L * MEMBERS, counter.get(JAVA_LONG, 0));
                owner.memory().withdraw(id);
            } finally {
                owner.close("the test has ended");
            }
        }
    }

    /** Every other one comes by TCP, and every fifth leaves with no goodbye, as in a crash. */
    private void visit(ProgressEngine engine, LocalMesh owner, long id, int count) throws IOException {
        for (int i = 0; i < count; i++) {
            LocalMesh visitor = start(engine, i % 2 == 0 ? new ShmTransport() : new TcpTransport());
            RemoteRegion.Open counter = visitor.target(owner.peers.location())
                    .openRegion(new RemoteRegion.Description(id, 0, Long.BYTES, false, "the counter"), true);
            // The second one maps the memory.
            counter.atomic(AtomicOp.ADD, DataType.INT64, 0, 1, 0, null);
            counter.atomic(AtomicOp.ADD, DataType.INT64, 0, 1, 0, null);
            if (i % 5 == 0) {
                engine.run(() -> visitor.routes
                        .inSession()
                        .forEach(route -> route.connection().close()));
            }
            visitor.close("it has visited");
        }
    }

    /** Returns the footprint once the owner has no session and the condition holds, or at the deadline. */
    private static Footprint settled(LocalMesh owner, Predicate<Footprint> wanted) throws IOException {
        for (long startNs = System.nanoTime(); ; ) {
            boolean alone = owner.peerStates().size() == 1;
            Footprint now = Footprint.now();
            if ((alone && wanted.test(now)) || System.nanoTime() - startNs > DEADLINE_NS) {
                assertTrue(alone, "the owner still has sessions");
                return now;
            }
        }
    }
}
