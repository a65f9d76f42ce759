package dev.yonder.itests.structure;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.control.management.Monitor;
import dev.yonder.dpu.DpuSet;
import dev.yonder.dpu.kernel.DpuKernel;
import dev.yonder.dpu.kernel.Tasklet;
import dev.yonder.harness.Job;
import dev.yonder.harness.Rank;
import dev.yonder.offload.OffloadService;
import dev.yonder.offload.Worker;
import dev.yonder.offload.plugins.Loopback;
import dev.yonder.storage.StorageFile;
import dev.yonder.window.Epoch;
import dev.yonder.window.Window;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.osgi.framework.BundleContext;
import org.osgi.framework.FrameworkUtil;

/** Each kind of backend gets its operations from the ring, by the ring's own count. Only the direct lane goes round it. */
final class RingTest {
    private static final int CALLS = 500;

    /** Room for what the rank sends meanwhile for its own reasons. */
    private static final int OVERHEAD = 50;

    @AutoClose
    private static Job job;

    @BeforeAll
    static void startJob() {
        job = Job.start(2);
    }

    @Test
    void shouldFeedATransportUnlessTheDirectLaneIsOpen() {
        assertThat(crossingsOfPuts()).isLessThan(OVERHEAD);
        job.ctl("stop", "transport-shm");
        assertOnceEach(crossingsOfPuts());
    }

    private static long crossingsOfPuts() {
        return job.<Long>ask(job.live(), rank -> {
                    try (Window window = Window.allocate(rank.communicator(), Long.BYTES);
                            Epoch _ = window.lockAll()) {
                        return crossings(rank, () -> {
                            window.put(word(), rank.next(), 0);
                            window.flush(rank.next());
                        });
                    }
                })
                .getFirst();
    }

    @Test
    void shouldFeedAStorageBackend() {
        assertOnceEach(job.ask(0, rank -> {
            try (StorageFile file =
                    StorageFile.open(rank.yonder(), Files.write(rank.directory().resolve("data"), new byte[8]))) {
                MemorySegment destination = rank.yonder().newArena().allocate(Long.BYTES);
                return crossings(
                        rank, () -> assertThat(file.read(0, destination)).isEqualTo(Long.BYTES));
            }
        }));
    }

    @Test
    void shouldFeedADpuBackend() {
        assertOnceEach(job.ask(0, rank -> {
            try (DpuSet set = DpuSet.allocate(rank.yonder(), 1, "backend=soft")) {
                set.load(new Idle());
                return crossings(rank, () -> set.copyTo("word", 0, word()));
            }
        }));
    }

    @Test
    void shouldFeedAWorkerPlugin() {
        assertOnceEach(job.ask(0, rank -> {
            try (OffloadService service = OffloadService.connect(rank.yonder());
                    Worker worker = service.newWorker().plugins("loopback").start()) {
                Loopback plugin = Loopback.of(worker);
                return crossings(
                        rank, () -> assertThat(plugin.echoAsync(7).await()).isEqualTo(7));
            }
        }));
    }

    private static final class Idle extends DpuKernel {
        Idle() {
            super(1);
            var _ = wram("word", Long.BYTES);
        }

        @Override
        public void run(Tasklet tasklet) {}
    }

    private static MemorySegment word() {
        return MemorySegment.ofArray(new long[1]);
    }

    /** In a rank: makes the call once to open its route, and returns what the ring counts of {@link #CALLS} more. */
    private static long crossings(Rank rank, Runnable call) {
        BundleContext core =
                FrameworkUtil.getBundle(rank.communicator().getClass()).getBundleContext();
        Monitor monitor = core.getService(core.getServiceReference(Monitor.class));
        call.run();
        long before = monitor.ringOperations();
        for (int i = 0; i < CALLS; i++) {
            call.run();
        }
        return monitor.ringOperations() - before;
    }

    private static void assertOnceEach(long crossings) {
        assertThat(crossings).isBetween((long) CALLS, (long) CALLS + OVERHEAD);
    }
}
