package dev.yonder.itests.storage;

import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Failures.assertFails;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Job;
import dev.yonder.harness.Task;
import dev.yonder.storage.Batch;
import dev.yonder.storage.Entries;
import dev.yonder.storage.Event;
import dev.yonder.storage.Status;
import dev.yonder.storage.StorageBuffer;
import dev.yonder.storage.StorageFile;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;

/**
 * Writes that fail late, wait or never end, on the file system of {@code late-errors.c}. Host memory goes to the threads backend,
 * and GPU memory to a test double of hipFile.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class LostWritesTest {
    private static final int EDQUOT = 122;
    private static final int PAST_A_PIPE = 1 << 20;

    @TempDir
    private static Path compiled;

    private Setup setup;
    private Job job;

    @BeforeEach
    void startOnce() {
        if (setup == null) {
            Path preload = Tools.compile(compiled, "late-errors.c", "-shared", "-fPIC");
            setup = new Setup("threads", Tools.vendorDouble(compiled, "BATCHES").toString(), true, false);
            job = setup.startBehind(List.of("env", "LD_PRELOAD=" + preload), "--set", "core.timeout=2s");
        }
    }

    @AfterAll
    void finish() {
        try (Job ending = job) {
            if (ending != null) {
                ending.finish().succeeded();
            }
        }
    }

    private static Path mark(StorageFile file, String fault) throws IOException {
        return Files.createFile(Path.of(file.path() + "." + fault));
    }

    private static StorageBuffer onHost(Kit kit, MemorySegment content) {
        StorageBuffer buffer = StorageBuffer.allocate(kit.yonder, content.byteSize());
        buffer.copyFrom(content, 0);
        return buffer;
    }

    @Test
    void shouldNotRepeatAWriteThatFailsOnlyOnce() {
        setup.run(job, kit -> {
            StorageFile file = kit.file("data", Bytes.zeros(0));
            StorageBuffer onGpu = kit.buffer(8);
            assertWriteFails(kit, file, StorageBuffer.allocate(kit.yonder, 8));
            assertWriteFails(kit, file, onGpu);
            // The library's single call is next after a refused batch.
            new VendorDouble(kit).set("refuse_submits", 1);
            assertWriteFails(kit, file, onGpu);
        });
    }

    private static void assertWriteFails(Kit kit, StorageFile file, StorageBuffer buffer) throws IOException {
        mark(file, "fail-write");
        assertThat(kit.runAll(Entries.create().write(file, 0, buffer, 0, 8, 0)))
                .extracting(Event::status, Event::errno)
                .containsExactly(tuple(Status.FAILED, EDQUOT));
    }

    @Test
    void shouldThrowWhatTheSystemReportsAtTheCloseOfAnyDescriptor() {
        setup.run(job, kit -> {
            // The hipfile backend closes its duplicate first, and so gets the report.
            for (StorageBuffer buffer : List.of(StorageBuffer.allocate(kit.yonder, 8), kit.buffer(8))) {
                StorageFile file = kit.file("data", Bytes.zeros(0));
                file.write(0, buffer, 0, 8);
                mark(file, "fail-close");

                assertThat(assertFails(ErrorCode.IO_FAILED, file::close))
                        .hasMessageContainingAll(file.path().toString(), "quota");

                file.close();
            }
            mark(kit.file("left", Bytes.zeros(0)), "fail-close");
            assertThat(assertFails(ErrorCode.IO_FAILED, kit.yonder::close)).hasMessageContaining("/left");
        });
    }

    @Test
    void shouldFailEveryForceAndTheCloseAfterOneForceHasFailed() {
        setup.run(job, kit -> {
            StorageFile file = kit.file("data", Bytes.zeros(0));
            file.write(0, Bytes.longs(1));
            mark(file, "fail-sync");

            Task.start(() -> assertFails(ErrorCode.IO_FAILED, file::force)).join();

            assertThat(assertFails(ErrorCode.IO_FAILED, file::force)).hasMessageContaining("quota");
            assertFails(ErrorCode.IO_FAILED, file::close);
        });
    }

    @Test
    void shouldThrowASingleWritesFailureThatNobodyWaitedFor() {
        setup.run(job, kit -> {
            StorageFile full = StorageFile.open(kit.yonder, Path.of("/dev/full"), WRITE);
            Request<Long> late = full.writeAsync(0, Bytes.longs(1));
            Await.until("the write ends", late::isDone);
            assertFails(ErrorCode.IO_FAILED, full::force);
            assertFails(ErrorCode.IO_FAILED, late::await);
            assertThat(full.writeAsync(0, Bytes.longs(1)).toCompletableFuture()).failsWithin(Await.DEADLINE);
            full.force();
            full.writeAsync(8, Bytes.longs(1));
            full.writeAsync(8, Bytes.longs(1));

            assertThat(assertFails(ErrorCode.IO_FAILED, full::close)).hasMessageContainingAll("2 writes", "offset 8");
        });
    }

    @Test
    void shouldWaitForASlowDiskButNotForAFullPipeAndTellEveryClose() {
        setup.run(job, kit -> {
            StorageFile file = kit.file("data", Bytes.zeros(0));
            StorageFile pipe = kit.pipe();
            MemorySegment data = Bytes.random(1, 4 * 4096);
            StorageBuffer buffer = onHost(kit, data);
            Path hold = mark(file, "hold");
            Entries entries = Entries.create().write(pipe, 0, Bytes.zeros(PAST_A_PIPE), -1);
            LongStream.range(0, 4).forEach(i -> entries.write(file, i << 12, buffer, i << 12, 4096, i));
            Batch batch = kit.batch(5);
            batch.submit(entries);
            Runnable close = () -> assertThat(assertFails(ErrorCode.TIMEOUT, batch::close))
                    .hasMessageContainingAll("1 write and 0 reads lost", "cookie -1", "the pipe took nothing");
            Task first = Task.start(close).awaitParked();
            Task second = Task.start(close).awaitParked();

            // This ends only when the closes have run out of patience with the pipe.
            pipe.close();
            Files.delete(hold);

            first.join();
            second.join();
            assertSameBytes(data, Kit.contentOf(file), "the file");
        });
    }

    @Test
    void shouldFinishAWriteToAPipeThatIsRead() {
        setup.run(job, kit -> {
            StorageFile pipe = kit.pipe();
            MemorySegment data = Bytes.random(2, PAST_A_PIPE);
            for (int closed = 0; closed < 3; closed++) {
                StorageBuffer buffer = onHost(kit, data);
                Batch batch = kit.batch(1);
                batch.submit(Entries.create().write(pipe, 0, buffer.memory(), 0));
                try (InputStream reader = Files.newInputStream(pipe.path())) {
                    Task closing = Task.start(List.<Runnable>of(batch::close, buffer::close, pipe::close)
                                    .get(closed))
                            .awaitParked();

                    assertSameBytes(data, MemorySegment.ofArray(reader.readNBytes(PAST_A_PIPE)), "what was read");

                    closing.join();
                }
            }
        });
    }

    @Test
    void shouldCloseInSilenceAfterACancel() {
        setup.run(job, kit -> {
            StorageFile pipe = kit.pipe();
            Batch batch = kit.batch(1);
            batch.submit(Entries.create().write(pipe, 0, Bytes.zeros(PAST_A_PIPE), 0));
            Kit.awaitStatus(batch, 0, Status.PENDING);

            batch.cancel();

            batch.close();
        });
    }

    @Test
    void shouldGiveUpAWriteWhosePlaceIsTakenByEndlessReads() {
        setup.run(job, kit -> {
            StorageFile pipe = kit.pipe();
            StorageFile file = kit.file("data", Bytes.zeros(0));
            StorageBuffer buffer = StorageBuffer.allocate(kit.yonder, 8);
            Entries endless = Entries.create();
            LongStream.range(0, 1024).forEach(i -> endless.read(pipe, 0, buffer, 0, 8, i));
            kit.batch(1024).submit(endless);
            Batch batch = kit.batch(1);
            Task submitter = Task.start(() -> batch.submit(Entries.create().write(file, 0, buffer, 0, 8, 0)))
                    .awaitParked();

            assertThat(assertFails(ErrorCode.TIMEOUT, batch::close)).hasMessageContaining("found no room");

            submitter.join();
        });
    }
}
