package dev.yonder.itests.handles;

import static dev.yonder.ErrorCode.NOT_FOUND;
import static dev.yonder.ErrorCode.PEER_FAILED;
import static dev.yonder.ErrorCode.TIMEOUT;
import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Bytes.longAt;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.ErrorCode;
import dev.yonder.Pieces;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.handle.Handle;
import dev.yonder.handle.Registration;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Job;
import dev.yonder.harness.Processes;
import dev.yonder.harness.Sandbox;
import dev.yonder.harness.Task;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Outsiders in processes of their own, which are swapped, killed and frozen. Each is a job of one rank. */
class OutsiderProcessTest {
    private static final Duration TIMEOUT = Duration.ofSeconds(Long.getLong("yonder.test.silence", 3));
    private static final int PARTITIONS = 4;
    private static final int BLOCK_BYTES = 300_000;

    @AutoClose
    private final Sandbox sandbox = new Sandbox();

    private final List<Job> members = new ArrayList<>();

    @BeforeEach
    void makeKey() {
        sandbox.yonder("key", "pool.key").succeeded();
    }

    @AfterEach
    void stopMembers() {
        members.forEach(Job::close);
    }

    private Job start(String... options) {
        Map<String, String> key = Map.of(
                "YONDER_KEY_FILE", sandbox.directory().resolve("pool.key").toString());
        members.add(Job.startBy(
                1,
                (own, program) -> own.start(
                        key,
                        Stream.of(List.of("exec"), List.of(options), program)
                                .flatMap(List::stream)
                                .toList())));
        return members.getLast();
    }

    @Test
    void shouldKeepOneExactCounterOverShmTcpAndSwaps() {
        Job owner = start();
        List<Job> origins = List.of(start(), start("--transport", "tcp"));
        byte[] bytes = owner.ask(
                0,
                rank -> rank.keep("counter", Registration.allocate(rank.yonder(), Long.BYTES))
                        .handle()
                        .toBytes());
        List<Job> all = List.of(owner, origins.get(0), origins.get(1));
        for (Job member : all) {
            member.on(0, rank -> {
                Handle counter = rank.keep("handle", Handle.fromBytes(rank.yonder(), bytes));
                AtomicBoolean stop = rank.keep("stop", new AtomicBoolean());
                AtomicLong added = rank.keep("added", new AtomicLong());
                rank.keep("load", Task.start(() -> {
                    for (long last = -1; !stop.get(); added.incrementAndGet()) {
                        long old = counter.fetchAndAdd(0, 1);
                        assertTrue(old > last);
                        last = old;
                        LockSupport.parkNanos(20_000);
                    }
                }));
            });
        }

        awaitTraffic(origins, "shm", "tcp");
        owner.ctl("stop", "transport-shm");
        awaitTraffic(origins, "tcp", "tcp");
        owner.ctl("update", "transport-tcp");
        owner.ctl("start", "transport-shm");
        awaitTraffic(origins, "shm", "tcp");
        origins.get(0).ctl("update", "transport-shm");
        origins.get(1).ctl("update", "transport-tcp");
        awaitTraffic(origins, "shm", "tcp");
        assertEquals(
                2,
                owner.ctl("peers")
                        .lines()
                        .filter(row -> row.matches(" *0 +-1 +\\S+ +up .*"))
                        .count());
        assertTrue(origins.get(0).ctl("routes").matches("(?s).*0 +-1 +shm .*"));

        long total = all.stream()
                .mapToLong(member -> member.ask(0, rank -> {
                    rank.kept("stop", AtomicBoolean.class).set(true);
                    rank.kept("load", Task.class).join();
                    return rank.kept("added", AtomicLong.class).get();
                }))
                .sum();
        owner.on(
                0,
                rank -> assertEquals(
                        total, longAt(rank.kept("counter", Registration.class).memory(), 0)));
        all.forEach(member -> member.finish().succeeded());
    }

    private static void awaitTraffic(List<Job> origins, String... transports) {
        for (int i = 0; i < transports.length; i++) {
            String transport = transports[i];
            origins.get(i).on(0, rank -> {
                Await.until(
                        "it is on " + transport,
                        () -> rank.kept("handle", Handle.class)
                                .peer()
                                .transport()
                                .equals(transport));
                AtomicLong added = rank.kept("added", AtomicLong.class);
                long before = added.get();
                Await.until(
                        "it adds",
                        () -> added.get() > before + 100
                                || rank.kept("load", Task.class).isDone());
            });
        }
    }

    /** Returns the handle of a map's output: a file for an even map, and memory for an odd one. */
    private static byte[] map(Job executor, int map) {
        return executor.ask(0, rank -> {
            MemorySegment output = Bytes.random(map, (long) PARTITIONS * BLOCK_BYTES);
            if (map % 2 == 0) {
                return Registration.ofFile(
                                rank.yonder(),
                                Files.write(rank.directory().resolve("map" + map), output.toArray(JAVA_BYTE)))
                        .handle()
                        .toBytes();
            }
            Registration memory = Registration.allocate(rank.yonder(), output.byteSize());
            memory.memory().copyFrom(output);
            return memory.handle().toBytes();
        });
    }

    /** Gets a partition's block from each map, checks those that come, and returns the maps whose fetch failed. */
    private static List<Integer> reduce(Job executor, int partition, List<byte[]> outputs) {
        return executor.ask(0, rank -> {
            Pieces halves = Pieces.strided(2, BLOCK_BYTES / 2, BLOCK_BYTES / 2, BLOCK_BYTES / 2);
            List<MemorySegment> blocks =
                    outputs.stream().map(_ -> Bytes.zeros(BLOCK_BYTES)).toList();
            List<Request<Void>> fetches = IntStream.range(0, outputs.size())
                    .mapToObj(map -> Handle.fromBytes(rank.yonder(), outputs.get(map))
                            .getAsync(blocks.get(map), halves, (long) partition * BLOCK_BYTES))
                    .toList();
            List<Integer> failed = new ArrayList<>();
            for (int map = 0; map < outputs.size(); map++) {
                try {
                    fetches.get(map).await();
                    assertSameBytes(
                            Bytes.random(map, (long) PARTITIONS * BLOCK_BYTES)
                                    .asSlice((long) partition * BLOCK_BYTES, BLOCK_BYTES),
                            blocks.get(map),
                            "map " + map);
                } catch (YonderException e) {
                    assertEquals(PEER_FAILED, e.code(), e::toString);
                    failed.add(map);
                }
            }
            return failed;
        });
    }

    @Test
    void shouldShuffleFilesAndMemoryExactlyAfterAKillAndALongFreeze() {
        String timeout = "--set=core.timeout=" + TIMEOUT.toSeconds() + "s";
        List<Job> executors =
                List.of(start(timeout), start(timeout), start(timeout), start(timeout, "--transport", "tcp"));
        List<Job> reducers = List.of(executors.get(0), executors.get(3));
        List<byte[]> outputs = IntStream.range(0, 8)
                .mapToObj(map -> map(executors.get(map / 2), map))
                .collect(Collectors.toCollection(ArrayList::new));
        for (Job reducer : reducers) {
            assertEquals(List.of(), reduce(reducer, 0, outputs));
            assertEquals(List.of(), reduce(reducer, 1, outputs));
            reducer.on(0, rank -> {
                CountDownLatch lost = rank.keep("lost", new CountDownLatch(2));
                Stream.of(2, 4)
                        .forEach(map -> rank.yonder()
                                .onLoss(
                                        Handle.fromBytes(rank.yonder(), outputs.get(map))
                                                .peer(),
                                        lost::countDown));
            });
        }

        executors.get(1).crash(0);
        Processes.freeze(executors.get(2).process(0));
        for (Job reducer : reducers) {
            reducer.on(
                    0,
                    rank -> Await.until(
                            "both are lost",
                            () -> rank.kept("lost", CountDownLatch.class).getCount() == 0));
            assertEquals(List.of(2, 3, 4, 5), reduce(reducer, 2, outputs));
        }

        Processes.thaw(executors.get(2).process(0));
        Job successor = start(timeout);
        Stream.of(2, 3).forEach(map -> outputs.set(map, map(successor, map)));
        for (Job reducer : List.of(reducers.get(0), reducers.get(1), successor)) {
            assertEquals(List.of(), reduce(reducer, 2, outputs));
            assertEquals(List.of(), reduce(reducer, 3, outputs));
        }
    }

    @Test
    void shouldNeitherWaitForAFrozenOutsiderNorLetItBlockAtomics() {
        Job owner = start();
        Job origin = start();
        byte[] bytes = owner.ask(
                0,
                rank -> rank.keep("counter", Registration.allocate(rank.yonder(), Long.BYTES))
                        .handle()
                        .toBytes());
        CompletableFuture<?> load = origin.begin(0, rank -> {
            Handle counter = Handle.fromBytes(rank.yonder(), bytes);
            ErrorCode code = assertThrows(
                            YonderException.class,
                            () -> LongStream.generate(() -> counter.fetchAndAdd(0, 1))
                                    .count())
                    .code();
            assertTrue(code == NOT_FOUND || code == PEER_FAILED, code::name);
        });
        owner.on(
                0,
                rank -> Await.until(
                        "it adds",
                        () -> rank.kept("counter", Registration.class).handle().fetchAndAdd(0, 0) > 10_000));

        Processes.freeze(origin.process(0));
        owner.on(0, rank -> {
            Registration counter = rank.kept("counter", Registration.class);
            assertEquals(
                    counter.handle().fetchAndAdd(0, 1) + 1, counter.handle().fetchAndAdd(0, 1));
            counter.close();
        });
        assertEquals("", owner.finish().succeeded().err());
        Processes.thaw(origin.process(0));
        origin.await(List.of(load));
    }
}
