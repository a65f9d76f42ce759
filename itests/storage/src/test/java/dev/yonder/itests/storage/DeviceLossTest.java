package dev.yonder.itests.storage;

import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Failures.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Job;
import dev.yonder.storage.Batch;
import dev.yonder.storage.Entries;
import dev.yonder.storage.Event;
import dev.yonder.storage.Status;
import dev.yonder.storage.StorageBuffer;
import dev.yonder.storage.StorageFile;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;

/** GPU buffers beside host memory, and backends that go or stall, on a test double of cuFile and the CUDA driver. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class DeviceLossTest {
    private static final int ENODEV = 19;

    @TempDir
    private static Path compiled;

    private Setup setup;
    private Job job;

    @BeforeEach
    void startOnce() {
        if (setup == null) {
            setup = new Setup("threads", Tools.vendorDouble(compiled, "CUDA").toString(), true, false);
            job = setup.start("--set", "core.grace=1s", "--set", "core.timeout=3s");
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

    @Test
    void shouldChooseTheBackendOfEachEntryByItsBuffer() {
        setup.run(job, kit -> {
            StorageFile file = kit.file("data", Bytes.longs(1, 2, 3));
            List<StorageBuffer> buffers = List.of(
                    StorageBuffer.allocateOnGpu(kit.yonder, 1, 8),
                    StorageBuffer.allocate(kit.yonder, 8),
                    kit.buffer(8));
            Entries entries = Entries.create();
            buffers.forEach(buffer -> entries.read(file, 8L * entries.size(), buffer, 0, 8, entries.size()));

            assertThat(kit.runAll(entries)).extracting(Event::status).containsOnly(Status.COMPLETE);

            for (int i = 0; i < 3; i++) {
                assertSameBytes(Bytes.longs(i + 1), Kit.contentOf(buffers.get(i), 0, 8), "buffer " + i);
            }
            assertThat(kit.batch(1).backend()).contains("threads");
        });
    }

    @Test
    void shouldFailGpuEntriesWhileTheirBackendIsGoneAndServeTheRest() {
        setup.run(job, kit -> {
            StorageFile file = kit.file("data", Bytes.longs(1));
            StorageBuffer buffer = kit.buffer(Bytes.longs(5));
            kit.stop("hipfile");

            List<Event> events =
                    kit.runAll(Entries.create().read(file, 0, buffer, 0, 8, 0).read(file, 0, Bytes.zeros(8), 1));

            assertThat(events)
                    .containsExactly(
                            new Event(
                                    0,
                                    Status.FAILED,
                                    0,
                                    ENODEV,
                                    "the backend hipfile, which holds this GPU buffer, is gone"),
                            Kit.complete(1, 8));
            assertFails(ErrorCode.BACKEND_GONE, () -> file.read(0, buffer, 0, 8));
            assertFails(ErrorCode.BACKEND_GONE, () -> buffer.copyFrom(Bytes.longs(6), 0));
            assertFails(ErrorCode.UNSUPPORTED, () -> kit.buffer(8));
            kit.restart();
            assertSameBytes(Bytes.longs(5), Kit.contentOf(buffer, 0, 8), "the buffer");
        });
    }

    @Test
    void shouldFailAfterTheGracePeriodWithNoBackend() {
        setup.run(job, kit -> {
            StorageFile file = kit.file("data", Bytes.longs(1));
            kit.stopAll();

            assertFails(ErrorCode.NO_BACKEND, () -> file.read(0, Bytes.zeros(8)));
        });
    }

    @Test
    void shouldHoldBackTheEventAndMemoryOfAnEntryThatOutlastsItsBackend() {
        setup.run(job, kit -> {
            VendorDouble vendor = new VendorDouble(kit);
            StorageFile file = kit.file("data", Bytes.longs(1));
            StorageBuffer buffer = kit.buffer(8);
            Batch batch = kit.batch(1);
            vendor.set("stall", 1);
            batch.submit(Entries.create().read(file, 0, buffer, 0, 8, 0));
            Await.until("the library is in the read", () -> vendor.get("stalled") > 0);
            FutureTask<Boolean> update = new FutureTask<>(() -> {
                Kit.control().update("storage-hipfile");
                return true;
            });
            Thread.startVirtualThread(update);

            Await.until(
                    "the old backend has been closed",
                    () -> Thread.getAllStackTraces().keySet().stream()
                            .anyMatch(thread -> thread.getName().endsWith("-closer")));
            StorageBuffer other = kit.buffer(8);
            Request<Long> onSuccessor = file.readAsync(0, other, 0, 8);
            Await.until("the successor is in a read too", () -> vendor.get("stalled") > 1);
            assertThat(batch.statusOf(0)).contains(Status.PENDING);

            Thread closer = Thread.ofPlatform().start(buffer::close);
            Await.until("the close waits", () -> closer.getState() == Thread.State.TIMED_WAITING || !closer.isAlive());
            assertThat(vendor.get("blocks")).isEqualTo(2);
            vendor.set("stall", 0);
            closer.join();
            update.get();
            assertThat(Kit.collect(batch, 1)).containsExactly(Kit.complete(0, 8));
            assertThat(onSuccessor.await()).isEqualTo(8);
            batch.submit(Entries.create().read(file, 0, kit.buffer(8), 0, 8, 1));
            assertThat(Kit.collect(batch, 1)).containsExactly(Kit.complete(1, 8));
        });
    }
}
