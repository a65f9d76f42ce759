package dev.yonder.itests.offload;

import static dev.yonder.harness.Failures.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.CompletableRequest;
import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.dpu.DpuSet;
import dev.yonder.handle.CollectiveHandle;
import dev.yonder.handle.Distribution;
import dev.yonder.handle.PutChannel;
import dev.yonder.handle.Registration;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Job;
import dev.yonder.offload.Domain;
import dev.yonder.offload.OffloadService;
import dev.yonder.offload.Worker;
import dev.yonder.storage.Batch;
import dev.yonder.storage.Entries;
import dev.yonder.storage.StorageBuffer;
import dev.yonder.storage.StorageFile;
import dev.yonder.window.Window;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** The rules of docs/api.md, on every model alike. */
class ConventionsTest {
    private static Job job;

    /** Something to close, and an operation that works until then. */
    private record Opened(AutoCloseable resource, Runnable operation) {}

    @BeforeAll
    static void start() {
        job = Job.start(1);
    }

    @AfterAll
    static void finish() {
        try (Job ending = job) {
            ending.finish().succeeded();
        }
    }

    /** Opens one of each, those that depend on others first. */
    private static List<Opened> openAll(Yonder yonder) {
        Window window = Window.allocate(yonder.world(), 8);
        CollectiveHandle array = CollectiveHandle.allocate(yonder.world(), Distribution.block(1, 1), 8);
        Registration registration = Registration.over(yonder, Bytes.zeros(8));
        PutChannel channel = registration.handle().openPutChannel();
        OffloadService service = OffloadService.connect(yonder);
        Worker worker = service.newWorker().start();
        Domain domain = Domain.create(yonder);
        StorageFile file = StorageFile.open(yonder, Path.of("/dev/zero"));
        StorageBuffer buffer = StorageBuffer.allocate(yonder, 8);
        Batch batch = Batch.create(yonder, 1);
        DpuSet dpus = DpuSet.allocate(yonder, 1, "backend=soft");
        List<Opened> all = List.of(
                new Opened(window, () -> window.lockAll().close()),
                new Opened(array, () -> array.getAsync(Bytes.zeros(8), 0).await()),
                new Opened(channel, () -> channel.put(Bytes.zeros(8), 0)),
                new Opened(
                        registration, () -> registration.onAnyPut((_, _) -> {}).close()),
                new Opened(worker, worker::plugins),
                new Opened(service, service::workers),
                new Opened(domain, () -> domain.setBufferCount(0)),
                new Opened(file, () -> file.read(0, Bytes.zeros(8))),
                new Opened(buffer, () -> buffer.copyTo(Bytes.zeros(8), 0)),
                new Opened(batch, () -> batch.submit(Entries.create())),
                new Opened(dpus, dpus::sync));
        all.forEach(opened -> opened.operation.run());
        return all;
    }

    @Test
    void shouldRefuseOperationsAfterACloseAndIgnoreASecond() {
        job.on(0, rank -> {
            for (Opened opened : openAll(rank.yonder())) {
                opened.resource.close();
                opened.resource.close();
                assertFails(ErrorCode.CLOSED, opened.operation::run);
            }
        });
    }

    @Test
    void shouldCloseWithALeaseWhatItMade() {
        job.on(0, _ -> {
            Yonder lease = Yonder.join();
            List<Opened> all = openAll(lease);
            lease.close();
            for (Opened opened : all) {
                assertFails(ErrorCode.CLOSED, opened.operation::run);
                opened.resource.close();
            }
            assertFails(ErrorCode.CLOSED, () -> Batch.create(lease, 1));
        });
    }

    @Test
    void shouldLeaveRequestsAloneWhenAWaitForAllGivesUp() {
        job.on(0, rank -> {
            CompletableRequest<String> failed = rank.yonder().newRequest();
            CompletableRequest<String> slow = rank.yonder().newRequest();
            List<Request<String>> both = List.of(failed, slow);
            failed.fail(new YonderException(ErrorCode.NOT_FOUND, "nothing there"));
            assertFails(ErrorCode.TIMEOUT, () -> Request.awaitAll(both, Duration.ofMillis(1)));
            assertFails(ErrorCode.TIMEOUT, () -> Request.awaitAll(both, Duration.ofSeconds(Long.MIN_VALUE)));
            assertThat(slow.complete("late")).isTrue();
            assertFails(ErrorCode.NOT_FOUND, () -> Request.awaitAll(both, Duration.ZERO));
            Request.awaitAll(List.of(slow), Duration.ZERO);
        });
    }
}
