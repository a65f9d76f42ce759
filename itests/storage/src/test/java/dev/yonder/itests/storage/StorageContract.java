package dev.yonder.itests.storage;

import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Failures.assertFails;
import static dev.yonder.itests.storage.Kit.awaitStatus;
import static dev.yonder.itests.storage.Kit.collect;
import static dev.yonder.itests.storage.Kit.complete;
import static dev.yonder.itests.storage.Kit.contentOf;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.Yonder;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Job;
import dev.yonder.storage.Batch;
import dev.yonder.storage.Entries;
import dev.yonder.storage.Event;
import dev.yonder.storage.FileOption;
import dev.yonder.storage.Status;
import dev.yonder.storage.StorageBuffer;
import dev.yonder.storage.StorageFile;
import dev.yonder.window.Window;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;

/** What every storage backend does, through the public API. The tests of one backend share a job. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class StorageContract {
    private static final int EBADF = 9;
    private static final int EINVAL = 22;
    private static final int ENOSPC = 28;
    private static final int ETIMEDOUT = 110;
    private static final int ECANCELED = 125;
    private static final long GIB = 1L << 30;

    @TempDir
    private static Path compiled;

    private Setup setup;
    private Job job;

    /** Takes a folder for what it compiles. */
    abstract Setup setup(Path scratch);

    /** Says whether the backend may pass over its library for a file whose warning this is. */
    boolean mayFallBack(String warning) {
        return false;
    }

    /** Not before all, where Surefire would not report a skip. */
    @BeforeEach
    void startOnce() {
        if (setup == null) {
            setup = setup(compiled);
            job = setup.start();
        }
    }

    /** A backend that quietly did everything by plain system calls would pass the rest. */
    @AfterAll
    void finish() {
        try (Job ending = job) {
            if (ending != null) {
                assertThat(ending.finish().succeeded().err().lines())
                        .filteredOn(line -> !line.contains("/small/")
                                && !line.contains("the last of its kind")
                                && !mayFallBack(line))
                        .isEmpty();
            }
        }
    }

    final void check(Setup.Check check) {
        setup.run(job, check);
    }

    /** If a vendor's library refuses the file, {@link #finish} finds the warning. */
    @Test
    void shouldServeAFileThatWasOpenedWithoutFollowingLinks() {
        check(kit -> {
            StorageFile file = kit.file("no-follow", Bytes.longs(1, 2), LinkOption.NOFOLLOW_LINKS);
            StorageBuffer buffer = kit.buffer(8);

            assertThat(file.read(8, buffer, 0, 8)).isEqualTo(8);
            file.write(0, buffer, 0, 8);

            assertSameBytes(Bytes.longs(2, 2), Kit.contentOf(file), "the file");
        });
    }

    @Test
    void shouldWriteAndReadBackMoreEntriesThanAVendorBatchOrARouteHolds() {
        check(kit -> {
            int count = 1500;
            MemorySegment data = Bytes.random(1, count * 100L);
            StorageFile file = kit.file("data", Bytes.zeros(0));
            StorageBuffer source = kit.buffer(data);
            StorageBuffer destination = kit.buffer(data.byteSize());
            Entries writes = Entries.create();
            Entries reads = Entries.create();
            for (long i = 0; i < count; i++) {
                writes.write(file, i * 100, source, i * 100, 100, Long.MIN_VALUE + i);
                reads.read(file, i * 100, destination, i * 100, 100, Long.MIN_VALUE + i);
            }
            List<Event> all = LongStream.range(0, count)
                    .mapToObj(i -> complete(Long.MIN_VALUE + i, 100))
                    .toList();

            assertThat(kit.runAll(writes)).isEqualTo(all);
            assertThat(kit.runAll(reads)).isEqualTo(all);

            assertSameBytes(data, contentOf(file), "the file");
            assertSameBytes(data, contentOf(destination, 0, data.byteSize()), "the buffer");
            assertThat(kit.batch(1).backend()).contains(kit.setup.backend());
        });
    }

    @Test
    void shouldRefuseASubmitPastTheCapacityAndKeepEarlierEvents() {
        check(kit -> {
            StorageFile file = kit.file("data", Bytes.zeros(8));
            StorageBuffer ones = kit.buffer(Bytes.longs(-1));
            Batch batch = kit.batch(3);
            batch.submit(Entries.create().write(file, 8, ones, 0, 8, 1).write(file, 16, ones, 0, 8, 2));
            awaitStatus(batch, 1, Status.COMPLETE);
            awaitStatus(batch, 2, Status.COMPLETE);
            Entries two = Entries.create().write(file, 0, ones, 0, 4, 3).write(file, 4, ones, 0, 4, 4);

            assertThat(assertFails(ErrorCode.LIMIT_EXCEEDED, () -> batch.submit(two)))
                    .hasMessageContaining("capacity 3 that holds 2 has no room for 2");

            assertThat(collect(batch, 2)).containsExactly(complete(1, 8), complete(2, 8));
            assertSameBytes(Bytes.longs(0, -1, -1), contentOf(file), "the file");
            assertThat(batch.statusOf(1)).isEmpty();
            batch.submit(two);
            assertThat(collect(batch, 2)).containsExactly(complete(3, 4), complete(4, 4));
        });
    }

    @Test
    void shouldKeepToTheMinimumTheMaximumAndTheTimeout() {
        check(kit -> {
            StorageFile file = kit.file("data", Bytes.zeros(8));
            StorageFile pipe = kit.pipe();
            StorageBuffer buffer = kit.buffer(64);
            Batch batch = kit.batch(8);
            assertThat(batch.awaitEvents(8, 8)).as("an idle batch").isEmpty();
            Entries entries = Entries.create().read(pipe, 0, buffer, 0, 8, 0);
            LongStream.rangeClosed(1, 5).forEach(i -> entries.read(file, 0, buffer, i * 8, 8, i));
            batch.submit(entries);
            LongStream.rangeClosed(1, 5).forEach(i -> awaitStatus(batch, i, Status.COMPLETE));

            assertThat(batch.awaitEvents(1, 2)).hasSize(2);
            assertThat(batch.awaitEvents(0, 1, Duration.ZERO)).hasSize(1);
            long startNs = System.nanoTime();
            assertThat(batch.awaitEvents(3, 8, Duration.ofMillis(50))).hasSize(2);
            assertThat(Duration.ofNanos(System.nanoTime() - startNs)).isGreaterThanOrEqualTo(Duration.ofMillis(50));
            assertThat(batch.awaitEvents(0, 8)).isEmpty();
            Kit.feed(pipe, Bytes.longs(7));
            assertThat(batch.awaitEvents(8, 8)).as("more than are left").containsExactly(complete(0, 8));
        });
    }

    @Test
    void shouldShowWaitingEntriesAndEndThemByDeadlineCancelOrANewBackend() {
        check(kit -> {
            StorageFile file = kit.file("data", Bytes.longs(0, 0, 0));
            StorageBuffer ones = kit.buffer(Bytes.longs(-1));
            Batch batch = kit.batch(3);
            kit.stopAll();
            batch.submit(Entries.create()
                    .write(file, 0, ones, 0, 8, 1)
                    .write(file, 8, ones, 0, 8, 2)
                    .within(Duration.ofMillis(20)));

            assertThat(collect(batch, 1))
                    .containsExactly(new Event(2, Status.TIMEOUT, 0, ETIMEDOUT, "its deadline passed"));
            assertThat(batch.statusOf(1)).contains(Status.WAITING);
            assertThat(batch.backend()).isEmpty();
            batch.cancel();
            assertThat(batch.statusOf(1)).contains(Status.CANCELED);
            batch.submit(Entries.create().write(file, 16, ones, 0, 8, 3));
            kit.restart();

            assertThat(collect(batch, 2))
                    .containsExactly(
                            new Event(1, Status.CANCELED, 0, ECANCELED, "its batch was canceled"), complete(3, 8));
            assertSameBytes(Bytes.longs(0, 0, -1), contentOf(file), "the file");
        });
    }

    @Test
    void shouldShowPendingEntriesAndEndThemByDeadlineOrCancel() {
        check(kit -> {
            StorageFile pipe = kit.pipe();
            StorageBuffer buffer = kit.buffer(16);
            Batch batch = kit.batch(1);
            batch.submit(Entries.create().read(pipe, 0, buffer, 0, 16, 1));
            awaitStatus(batch, 1, Status.PENDING);
            batch.cancel();
            assertThat(collect(batch, 1)).extracting(Event::status).containsExactly(Status.CANCELED);

            batch.submit(Entries.create().read(pipe, 0, buffer, 0, 16, 2).within(Duration.ofMillis(30)));
            assertThat(collect(batch, 1)).extracting(Event::status).containsExactly(Status.TIMEOUT);

            batch.submit(Entries.create().read(pipe, 0, buffer, 0, 16, 3).within(Duration.ofDays(365_000)));
            Kit.feed(pipe, Bytes.longs(5, 6));
            assertThat(collect(batch, 1)).containsExactly(complete(3, 16));
            assertSameBytes(Bytes.longs(5, 6), contentOf(buffer, 0, 16), "what the earlier reads must not have taken");
        });
    }

    @Test
    void shouldGiveOneTrueEventForEachEntryThatRacesWithACancel() {
        check(kit -> {
            StorageBuffer ones = kit.buffer(Bytes.longs(-1));
            StorageFile file = kit.file("data", Bytes.zeros(8 * 600));
            Batch batch = kit.batch(600);
            Entries entries = Entries.create();
            LongStream.range(0, 600).forEach(i -> entries.write(file, 8 * i, ones, 0, 8, i));

            batch.submit(entries);
            batch.cancel();

            List<Event> events = collect(batch, 600);
            assertThat(events).extracting(Event::cookie).doesNotHaveDuplicates();
            assertThat(events).extracting(Event::status).isSubsetOf(Status.COMPLETE, Status.CANCELED);
            long[] expected = events.stream()
                    .mapToLong(event -> event.status() == Status.COMPLETE ? -1 : 0)
                    .toArray();
            assertSameBytes(Bytes.longs(expected), contentOf(file), "the file");
        });
    }

    @Test
    void shouldMarkBadEntriesInvalidAndHarmNoOther() {
        check(kit -> {
            StorageFile file = kit.file("data", Bytes.longs(1, 2));
            StorageFile readOnly = StorageFile.open(kit.yonder, file.path());
            StorageFile writeOnly = StorageFile.open(kit.yonder, file.path(), WRITE);
            StorageFile closed = StorageFile.open(kit.yonder, file.path());
            closed.close();
            StorageBuffer buffer = kit.buffer(Bytes.longs(0, 0));
            StorageBuffer freed = kit.buffer(8);
            freed.close();
            MemorySegment gone;
            try (Arena arena = kit.yonder.newArena()) {
                gone = arena.allocate(8);
            }
            MemorySegment foreign = CompletableFuture.supplyAsync(
                            () -> Arena.ofConfined().allocate(8), Thread::startVirtualThread)
                    .join();

            List<Event> events = kit.runAll(Entries.create()
                    .read(file, 0, buffer, 0, 8, 0)
                    .write(readOnly, 0, buffer, 0, 8, 1)
                    .read(writeOnly, 0, buffer, 0, 8, 2)
                    .read(closed, 0, buffer, 0, 8, 3)
                    .write(file, -1, buffer, 0, 8, 4)
                    .write(file, Long.MAX_VALUE, buffer, 0, 8, 5)
                    .write(file, 0, buffer, 9, 8, 6)
                    .write(file, 0, buffer, -1, 8, 7)
                    .write(file, 0, buffer, 0, -1, 8)
                    .write(file, 0, buffer, 8, Long.MAX_VALUE, 9)
                    .write(file, 0, freed, 0, 8, 10)
                    .write(file, 0, gone, 11)
                    .write(file, 0, foreign, 12)
                    .read(file, 0, Bytes.zeros(8).asReadOnly(), 13)
                    .read(file, 8, buffer, 8, 8, 14));

            assertThat(List.of(events.getFirst(), events.getLast())).containsExactly(complete(0, 8), complete(14, 8));
            assertThat(events.subList(1, 14)).allSatisfy(event -> {
                assertThat(event.status()).isEqualTo(Status.INVALID);
                assertThat(event.errno()).isEqualTo(event.cookie() <= 3 ? EBADF : EINVAL);
                assertThat(event.reason()).isNotEmpty();
            });
            assertThat(events.get(6).reason()).isEqualTo("8 bytes at offset 9 are not inside a buffer of 16 bytes");
            assertSameBytes(Bytes.longs(1, 2), contentOf(file), "the file");
            assertSameBytes(Bytes.longs(1, 2), contentOf(buffer, 0, 16), "the buffer");
        });
    }

    @Test
    void shouldGiveShortCountsAtTheEndAndCompleteEmptyEntries() {
        check(kit -> {
            MemorySegment data = Bytes.random(2, 5000);
            for (StorageFile file : List.of(kit.file("cached", data), kit.file("direct", data, FileOption.DIRECT))) {
                StorageBuffer buffer = kit.buffer(Bytes.zeros(3 * 8192));

                assertThat(kit.runAll(Entries.create()
                                .read(file, 0, buffer, 0, 8192, 0)
                                .read(file, 5000, buffer, 8192, 8192, 1)
                                .read(file, 1L << 40, buffer, 16_384, 8192, 2)
                                .read(file, 0, buffer, 0, 0, 3)
                                .write(file, 9000, buffer, 3 * 8192, 0, 4)))
                        .containsExactly(
                                complete(0, 5000), complete(1, 0), complete(2, 0), complete(3, 0), complete(4, 0));

                assertSameBytes(data, contentOf(buffer, 0, 5000), "the buffer");
                assertThat(file.byteSize()).isEqualTo(5000);
            }
        });
    }

    @Test
    void shouldContinueAShortWriteUntilTheDiskIsFull() {
        Tools.assumeMounts();
        check(kit -> {
            Path path = kit.root.resolve("small/data");
            MemorySegment data = Bytes.random(3, 1 << 20);
            StorageBuffer buffer = kit.buffer(data);
            try (StorageFile small = StorageFile.open(kit.yonder, path, WRITE, CREATE)) {
                List<Event> events = kit.runAll(Entries.create()
                        .write(small, 0, buffer, 0, 1 << 20, 0)
                        .write(kit.file("roomy", Bytes.zeros(0)), 0, buffer, 0, 1 << 20, 1));

                assertThat(events)
                        .extracting(Event::status, Event::errno, Event::bytes)
                        .containsExactly(tuple(Status.FAILED, ENOSPC, 256L << 10), tuple(Status.COMPLETE, 0, 1L << 20));
                assertSameBytes(data.asSlice(0, 256 << 10), contentOf(small), "what fitted");
                assertThat(assertFails(ErrorCode.IO_FAILED, () -> small.write(256 << 10, buffer, 0, 1)))
                        .hasMessageContaining(path + " at offset 262144");
            } finally {
                Files.delete(path);
            }
        });
    }

    @Test
    void shouldFailAnEntryWithTheErrnoOfItsDevice() {
        check(kit -> {
            StorageFile full = StorageFile.open(kit.yonder, Path.of("/dev/full"), WRITE);

            assertThat(kit.runAll(Entries.create().write(full, 0, kit.buffer(8), 0, 8, 0)))
                    .extracting(Event::status, Event::errno)
                    .containsExactly(tuple(Status.FAILED, ENOSPC));
        });
    }

    @Test
    void shouldReadAnEntryPastTwoGibibytesAtAnOffsetPastFour() {
        Tools.assumeMounts();
        check(kit -> {
            long start = 4 * GIB + 3;
            long length = 2 * GIB + 4099;
            // On tmpfs a hole is read without filling the page cache.
            Path path = Files.createTempFile(kit.root.resolve("memory"), "huge", "");
            try (StorageFile file = StorageFile.open(kit.yonder, path, READ, WRITE)) {
                List<Long> marks = List.of(0L, GIB - 4, 2 * GIB - 4, length - 8);
                marks.forEach(at -> file.write(start + at, kit.buffer(Bytes.longs(~at)), 0, 8));
                StorageBuffer buffer = kit.buffer(length);

                assertThat(kit.runAll(Entries.create().read(file, start, buffer, 0, length, 0)))
                        .containsExactly(complete(0, length));

                marks.forEach(at -> assertSameBytes(Bytes.longs(~at), contentOf(buffer, at, 8), "the mark at " + at));
                assertThat(Files.size(path)).isEqualTo(start + length);
            } finally {
                Files.delete(path);
            }
        });
    }

    @Test
    void shouldMatchAModelInRandomUnalignedDirectIo() {
        long seed = Long.getLong("yonder.test.seed", 1);
        check(kit -> {
            int size = 600_000;
            SplittableRandom random = new SplittableRandom(seed);
            MemorySegment model = Bytes.random(seed, size);
            StorageFile file = kit.file("direct", model, FileOption.DIRECT);
            for (int round = 0; round < 12; round++) {
                // Memory and file are shifted against each other in some rounds, and in step in others.
                int shift = List.of(0, 512, 1).get(round % 3);
                MemorySegment expected = Bytes.random(random.nextLong(), size + shift);
                StorageBuffer buffer = kit.buffer(expected);
                Entries entries = Entries.create();
                List<Event> events = new ArrayList<>();
                for (int at = 0, end; at < size; at = end) {
                    end = Math.min(size, at + random.nextInt(random.nextBoolean() ? 600 : 50_000));
                    end = random.nextBoolean() ? end : Math.max(at, end & -4096);
                    if (random.nextBoolean()) {
                        entries.write(file, at, buffer, at + shift, end - at, events.size());
                        MemorySegment.copy(expected, at + shift, model, at, end - at);
                    } else {
                        entries.read(file, at, buffer, at + shift, end - at, events.size());
                        MemorySegment.copy(model, at, expected, at + shift, end - at);
                    }
                    events.add(complete(events.size(), end - at));
                }

                assertThat(kit.runAll(entries)).isEqualTo(events);
                assertSameBytes(expected, contentOf(buffer, 0, size + shift), "the buffer in round " + round);
                assertSameBytes(model, contentOf(file), "the file in round " + round);
            }
        });
    }

    @Test
    void shouldMoveEveryKindOfHostMemory() {
        check(kit -> {
            long length = 400_008;
            StorageFile file = kit.file("host", Bytes.zeros(0), FileOption.DIRECT);
            try (Arena confined = Arena.ofConfined();
                    Arena shared = Arena.ofShared();
                    Window window = Window.allocate(kit.world, length)) {
                List<MemorySegment> kinds = List.of(
                        Bytes.zeros(length),
                        Bytes.longs(new long[(int) length / 8]),
                        confined.allocate(length),
                        shared.allocate(length),
                        kit.yonder.newArena().allocate(length),
                        window.memory());
                for (MemorySegment memory : kinds) {
                    MemorySegment data = Bytes.random(kinds.indexOf(memory), length);
                    file.write(5, memory.copyFrom(data).asReadOnly());
                    assertSameBytes(data, contentOf(file).asSlice(5), "the file, from " + memory);

                    assertThat(file.read(5, memory.fill((byte) 0))).isEqualTo(length);
                    assertSameBytes(data, memory, "a single read into " + memory);

                    StorageBuffer registered = StorageBuffer.register(kit.yonder, memory.fill((byte) 0));
                    assertThat(kit.runAll(Entries.create()
                                    .read(file, 5, memory.asSlice(0, 1000), 0)
                                    .read(file, 1005, registered, 1000, length - 1000, 1)))
                            .containsExactly(complete(0, 1000), complete(1, length - 1000));
                    assertSameBytes(data, memory, "a batch into " + memory);
                }
            }
        });
    }

    @Test
    void shouldFinishAcceptedEntriesWhenTheirFileOrBufferIsClosed() {
        check(kit -> {
            MemorySegment data = Bytes.random(4, 64 << 16);
            for (boolean fileFirst : List.of(true, false)) {
                StorageFile file = kit.file("data", Bytes.zeros(0));
                StorageBuffer buffer = kit.buffer(data);
                Batch batch = kit.batch(64);
                Entries entries = Entries.create();
                LongStream.range(0, 64).forEach(i -> entries.write(file, i << 16, buffer, i << 16, 1 << 16, i));
                batch.submit(entries);

                (fileFirst ? file : buffer).close();

                assertSameBytes(data, contentOf(file), "the file");
                assertThat(collect(batch, 64)).extracting(Event::status).containsOnly(Status.COMPLETE);
                assertFails(ErrorCode.CLOSED, () -> file.readAsync(0, buffer, 0, 1));
            }
        });
    }

    @Test
    void shouldFinishAcceptedEntriesWhenTheirBatchOrLeaseIsClosed() {
        check(kit -> {
            int count = 1000;
            MemorySegment data = Bytes.random(7, count * 16_384L);
            StorageBuffer buffer = kit.buffer(data);
            for (boolean byLease : List.of(false, true)) {
                StorageFile file = kit.file("data", Bytes.zeros(0));
                Entries entries = Entries.create();
                LongStream.range(0, count).forEach(i -> entries.write(file, i << 14, buffer, i << 14, 1 << 14, i));
                try (Yonder lease = Yonder.join()) {
                    Batch batch = Batch.create(lease, count);
                    batch.submit(entries);

                    (byLease ? lease : batch).close();

                    assertSameBytes(data, contentOf(file), "the file");
                }
            }
        });
    }

    @Test
    void shouldThrowFromTheCloseOfABatchOrLeaseWhatNobodyCollected() {
        check(kit -> {
            StorageFile full = StorageFile.open(kit.yonder, Path.of("/dev/full"), WRITE);
            StorageFile roomy = kit.file("data", Bytes.zeros(0));
            StorageBuffer buffer = kit.buffer(8);
            for (boolean byLease : List.of(false, true)) {
                try (Yonder lease = Yonder.join()) {
                    Batch batch = Batch.create(lease, 4);
                    batch.submit(Entries.create().write(full, 0, buffer, 0, 8, 0));
                    collect(batch, 1);
                    batch.submit(Entries.create()
                            .write(full, 0, buffer, 0, 8, 1)
                            .write(roomy, 0, buffer, 0, 8, 2)
                            .write(full, 0, buffer, 0, 8, 3));

                    assertThat(assertFails(ErrorCode.IO_FAILED, byLease ? lease::close : batch::close))
                            .hasMessageContainingAll("2 writes and 0 reads lost", "cannot write /dev/full");

                    batch.close();
                }
            }
        });
    }

    @Test
    void shouldStageMoreThanTheLimitOnDirectMemory() {
        check(kit -> {
            StorageFile pipe = kit.pipe();
            Batch batch = kit.batch(200);
            Entries entries = Entries.create();
            // Each keeps its stage of 128 KiB while it is pending.
            LongStream.range(0, 200).forEach(i -> entries.read(pipe, 0, Bytes.zeros(8), i));
            batch.submit(entries);
            LongStream.range(0, 200).forEach(i -> awaitStatus(batch, i, Status.PENDING));

            Kit.feed(pipe, Bytes.zeros(8 * 200));

            assertThat(collect(batch, 200)).extracting(Event::status).containsOnly(Status.COMPLETE);
        });
    }

    @Test
    void shouldLetGoOfMemoryWhenABatchBufferOrPipeIsClosedUnderAPendingRead() {
        check(kit -> {
            StorageFile pipe = kit.pipe();
            StorageBuffer buffer = kit.buffer(Bytes.longs(0));
            Batch batch = kit.batch(1);
            batch.submit(Entries.create().read(pipe, 0, buffer, 0, 8, 0));
            awaitStatus(batch, 0, Status.PENDING);
            CompletableFuture<Void> waiter = CompletableFuture.runAsync(
                    () -> assertFails(ErrorCode.CLOSED, () -> batch.awaitEvents(1, 1)), Thread::startVirtualThread);

            batch.close();

            waiter.join();
            Kit.feed(pipe, Bytes.longs(9));
            StorageBuffer other = kit.buffer(8);
            assertThat(pipe.read(0, other, 0, 8)).isEqualTo(8);
            assertSameBytes(Bytes.longs(0), contentOf(buffer, 0, 8), "the closed batch's buffer");
            Request<Long> first = pipe.readAsync(0, other, 0, 8);
            other.close();
            assertFails(ErrorCode.CLOSED, first::await);
            StorageBuffer host = StorageBuffer.allocate(kit.yonder, 8);
            Request<Long> bySegment = pipe.readAsync(0, host.memory());
            host.close();
            assertFails(ErrorCode.CLOSED, bySegment::await);
            Request<Long> second = pipe.readAsync(0, buffer, 0, 8);
            pipe.close();
            assertFails(ErrorCode.CLOSED, second::await);
        });
    }

    @Test
    void shouldFailAnEntryWhoseForeignArenaIsClosed() {
        check(kit -> {
            StorageFile pipe = kit.pipe();
            Batch batch = kit.batch(1);
            try (Arena arena = Arena.ofShared()) {
                batch.submit(Entries.create().read(pipe, 0, arena.allocate(8), 0));
                awaitStatus(batch, 0, Status.PENDING);
            }
            Kit.feed(pipe, Bytes.longs(1));

            assertThat(collect(batch, 1))
                    .extracting(Event::status, Event::bytes)
                    .containsExactly(tuple(Status.FAILED, 0L));
        });
    }

    @Test
    void shouldFinishAnEntryWhoseSubmitterHasExited() {
        check(kit -> {
            StorageFile pipe = kit.pipe();
            StorageBuffer buffer = kit.buffer(8);
            Batch batch = kit.batch(1);
            Thread.ofPlatform()
                    .start(() -> batch.submit(Entries.create().read(pipe, 0, buffer, 0, 8, 0)))
                    .join();
            Kit.feed(pipe, Bytes.longs(3));

            assertThat(collect(batch, 1)).containsExactly(complete(0, 8));
            assertSameBytes(Bytes.longs(3), contentOf(buffer, 0, 8), "the buffer");
        });
    }

    @Test
    void shouldGiveEachEventToOneOfManyThreads() {
        check(kit -> {
            StorageFile file = kit.file("data", Bytes.zeros(8));
            StorageBuffer buffer = kit.buffer(8);
            Batch batch = kit.batch(4 * 200);
            Queue<Long> cookies = new ConcurrentLinkedQueue<>();
            List<CompletableFuture<Void>> threads = IntStream.range(0, 4)
                    .mapToObj(thread -> CompletableFuture.runAsync(
                            () -> {
                                for (int i = 0; i < 200; i++) {
                                    batch.submit(Entries.create().write(file, 0, buffer, 0, 8, thread * 200L + i));
                                    batch.awaitEvents(i % 2, 3).forEach(event -> cookies.add(event.cookie()));
                                }
                            },
                            task -> (thread % 2 == 0 ? Thread.ofVirtual() : Thread.ofPlatform()).start(task)))
                    .toList();
            threads.forEach(CompletableFuture::join);
            batch.awaitEvents(800, 800, Await.DEADLINE).forEach(event -> cookies.add(event.cookie()));

            assertThat(cookies.stream().sorted())
                    .isEqualTo(LongStream.range(0, 800).boxed().toList());
        });
    }

    @Test
    void shouldLoseAndRepeatNothingWhenTheBackendIsUpdatedOrStoppedUnderLoad() {
        check(kit -> {
            StorageFile pipe = kit.pipe();
            StorageBuffer buffer = kit.buffer(24);
            Request<Long> straddling = pipe.readAsync(0, buffer, 0, 24);
            try (Load load = new Load(kit)) {
                Kit.feed(pipe, Bytes.longs(1));
                load.awaitProgress();
                Kit.control().update("storage-" + kit.setup.backend());
                Kit.feed(pipe, Bytes.longs(2));
                load.awaitProgress();
                kit.stop(kit.setup.backend());
                if (!kit.setup.onGpu()) {
                    load.awaitProgress();
                    assertThat(load.batch.backend().orElseThrow()).isNotEqualTo(kit.setup.backend());
                }
                kit.restart();
                Kit.feed(pipe, Bytes.longs(3));
                load.awaitProgress();
                assertThat(load.batch.backend()).contains(kit.setup.backend());
            }

            assertThat(straddling.await()).isEqualTo(24);
            assertSameBytes(Bytes.longs(1, 2, 3), contentOf(buffer, 0, 24), "the read that lasted through the swaps");
        });
    }
}
