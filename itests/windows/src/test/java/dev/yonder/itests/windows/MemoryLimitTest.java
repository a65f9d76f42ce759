package dev.yonder.itests.windows;

import static dev.yonder.harness.Failures.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.ErrorCode;
import dev.yonder.ReduceOp;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.dpu.Direction;
import dev.yonder.dpu.DpuSet;
import dev.yonder.dpu.DpuSymbol;
import dev.yonder.dpu.kernel.DpuKernel;
import dev.yonder.dpu.kernel.Tasklet;
import dev.yonder.handle.Handle;
import dev.yonder.handle.Registration;
import dev.yonder.harness.Job;
import dev.yonder.harness.LimitedGroup;
import dev.yonder.harness.Rank;
import dev.yonder.storage.StorageBuffer;
import dev.yonder.window.Window;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** Ranks in one control group, under the kernel's own limit. Their heaps are in memory from the start. */
class MemoryLimitTest {
    private static final long MIB = 1 << 20;
    private static final long LIMIT = 1024 * MIB;
    private static final String NAMED = "limit of " + LIMIT + " bytes (memory.limit_in_bytes of /";

    private LimitedGroup group;
    private Job job;

    private static final class Idle extends DpuKernel {
        static final int BYTES = 16 << 20;

        Idle() {
            super(1);
            DpuSymbol _ = mram("data", BYTES);
        }

        @Override
        public void run(Tasklet tasklet) {}
    }

    private void start(int ranks, String heap, String... wrapper) throws IOException {
        group = new LimitedGroup(LIMIT);
        List<String> line = new ArrayList<>(group.enter());
        line.addAll(List.of(wrapper));
        job = Job.startBehind(
                line,
                ranks,
                "--jvm-option=-Xms" + heap,
                "--jvm-option=-Xmx" + heap,
                "--jvm-option=-XX:+AlwaysPreTouch");
    }

    @AfterEach
    void finish() throws IOException {
        try (LimitedGroup _ = group;
                Job ending = job) {
            if (ending != null) {
                ending.finish().succeeded();
            }
        }
    }

    private static void assertRefused(Executable allocation) {
        assertThat(assertFails(ErrorCode.NO_RESOURCES, allocation)).hasMessageContaining(NAMED);
    }

    @Test
    void shouldRefuseEveryKindOfMemoryPastTheLimit() throws IOException {
        start(1, "32m");
        job.on(0, rank -> {
            assertRefused(() -> Window.allocate(rank.communicator(), LIMIT));
            assertRefused(() -> Window.shared(rank.communicator(), LIMIT));
            assertRefused(() -> Registration.allocate(rank.yonder(), LIMIT));
            assertRefused(() -> StorageBuffer.allocate(rank.yonder(), LIMIT));
            assertRefused(() -> rank.yonder().newArena().allocate(LIMIT));
            try (DpuSet set = DpuSet.allocate(rank.yonder(), 64);
                    Arena arena = rank.yonder().newArena()) {
                set.load(new Idle());
                MemorySegment part = arena.allocate(Idle.BYTES);
                set.dpus().forEach(dpu -> dpu.prepare(part));
                assertRefused(() -> set.push(Direction.TO_DPU, "data", 0, Idle.BYTES));
            }
        });
    }

    @Test
    void shouldFindTheLimitFromInsideACgroupNamespace() throws IOException {
        start(1, "32m", "unshare", "--cgroup");
        job.on(0, rank -> assertRefused(() -> Window.allocate(rank.communicator(), LIMIT)));
    }

    @Test
    void shouldRefuseRanksWhosePartsFitOnlyOneByOne() throws IOException {
        start(4, "32m");
        job.onAll(rank -> {
            for (long each : new long[] {256 * MIB, 300 * MIB, 450 * MIB}) {
                assertRefused(() -> Window.allocate(rank.communicator(), each));
                try (Arena arena = rank.yonder().newArena()) {
                    assertSomeRefused(rank, () -> arena.allocate(each));
                }
                try (Yonder lease = rank.newLease()) {
                    assertSomeRefused(rank, () -> StorageBuffer.allocate(lease, each));
                }
                rank.barrier();
            }
            Window.allocate(rank.communicator(), 64 * MIB).close();
        });
    }

    /** All ranks allocate at the same moment. */
    private static void assertSomeRefused(Rank rank, Supplier<Object> allocation) {
        rank.barrier();
        double refused = 0;
        try {
            Object _ = allocation.get();
        } catch (YonderException e) {
            assertRefused(() -> {
                throw e;
            });
            refused = 1;
        }
        assertThat(rank.communicator().allreduce(refused, ReduceOp.SUM)).isPositive();
    }

    @Test
    void shouldRefuseSmallAllocationsThatAddUpAndThenALongMessage() throws IOException {
        start(2, "128m");
        byte[] name = job.ask(1, rank -> {
            Registration functions = Registration.ofFunctions(rank.yonder());
            functions.onAnyPut((_, _) -> {});
            return functions.handle().toBytes();
        });
        job.on(0, rank -> {
            Handle handle = Handle.fromBytes(rank.yonder(), name).withTag(1);
            MemorySegment message = MemorySegment.ofArray(new byte[30 << 20]);
            handle.putAsync(message.asSlice(0, 8), 0).await();
            try (Arena arena = rank.yonder().newArena()) {
                assertRefused(() -> {
                    for (long taken = 0; taken < LIMIT; taken += MIB / 4) {
                        MemorySegment _ = arena.allocate(MIB / 4);
                    }
                });
                assertRefused(() -> handle.putAsync(message, 0).await());
                handle.putAsync(message.asSlice(0, 8), 0).await();
            }
        });
    }

    @Test
    void shouldRefuseFetchedDataThatIsKeptAndCollectWhatIsNot() throws IOException {
        start(1, "400m");
        job.on(0, rank -> {
            Handle handle = Registration.allocate(rank.yonder(), 200 * MIB).handle();
            List<MemorySegment> kept = new ArrayList<>();
            assertRefused(() -> {
                while (kept.size() < 32) {
                    kept.add(handle.fetchAsync(0, 32 * MIB).await());
                }
            });
            kept.clear();
            for (int i = 0; i < 32; i++) {
                assertThat(handle.fetchAsync(0, 32 * MIB).await().byteSize()).isEqualTo(32 * MIB);
            }
        });
    }

    @Test
    void shouldTakeTheRoomThatPageCacheHolds() throws IOException {
        start(1, "32m");
        // The temporary folder may be on tmpfs, whose pages are no cache.
        String file = Path.of("target/page-cache").toAbsolutePath().toString();
        job.on(0, rank -> {
            try (OutputStream out = Files.newOutputStream(Path.of(file))) {
                byte[] block = new byte[(int) MIB];
                for (int i = 0; i < 600; i++) {
                    out.write(block);
                }
                try (Window window = Window.allocate(rank.communicator(), 600 * MIB)) {
                    assertThat(window.memory().byteSize()).isEqualTo(600 * MIB);
                }
            } finally {
                Files.delete(Path.of(file));
            }
        });
    }
}
