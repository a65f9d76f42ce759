package dev.yonder.backend.upmem;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BOOLEAN;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuMemory;
import dev.yonder.dpu.DpuSymbol;
import dev.yonder.spi.BackendThreads;
import dev.yonder.spi.dpu.DpuRun;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.locks.LockSupport;

/**
 * One launch, watched by a thread of its own, which may outlast this bundle and so uses only classes that are loaded by
 * then.
 *
 * <p>A synchronous launch is preferred, because libdpu then forgets a fault once it has reported it. But a synchronous
 * launch blocks the library's queue. So a launch that must allow parallel transfers is asynchronous, and is polled.
 */
final class NativeLaunch {
    private static final long MAX_POLL_NS = 2_000_000;

    private final LibDpu library;
    private final NativeSet set;
    private final DpuRun run;
    private final List<Integer> dpus;
    private final MemorySegment target;

    NativeLaunch(LibDpu library, NativeSet set, DpuRun run) {
        this.library = library;
        this.set = set;
        this.run = run;
        dpus = run.dpus();
        target = set.covering(dpus);
    }

    void boot() {
        if (run.allowsParallel() && library.sdk.hasParallelTransfers()) {
            MethodHandle _ = library.bind(Call.STATUS_DPU);
            library.check(Call.LAUNCH, dpus.size() == 1 ? dpus.getFirst() : -1, null, target, Abi.ASYNCHRONOUS);
            int early = awaitBoot();
            watch(() -> {
                awaitStop();
                int status = library.status(Call.SYNC, target);
                report(Call.SYNC, status == 0 ? early : status);
            });
        } else {
            watch(() -> report(Call.LAUNCH, library.status(Call.LAUNCH, target, Abi.SYNCHRONOUS)));
        }
    }

    /** Until the queued launch has run, the DPUs look stopped. A parallel read is the one call that waits for just that. */
    private int awaitBoot() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment rank = set.rank(run.rank());
            MemorySegment word = Abi.symbol(new DpuSymbol("", DpuMemory.WRAM, 0, 4));
            int _ = library.status(Call.PREPARE_XFER, set.dpu(dpus.getFirst()), arena.allocate(JAVA_LONG));
            int status = library.status(Call.PUSH_XFER_SYMBOL, rank, Abi.XFER_FROM_DPU, word, 0, 4L, Abi.XFER_PARALLEL);
            int _ = library.status(Call.PREPARE_XFER, rank, MemorySegment.NULL);
            return status;
        }
    }

    private void watch(Runnable watching) {
        ExecutorService thread = BackendThreads.newPool("yonder-dpu-launch");
        thread.execute(() -> {
            try {
                watching.run();
            } catch (RuntimeException | Error e) {
                dpus.forEach(dpu -> run.fail(dpu, DpuError.INTERNAL, "the launch could not be followed: " + e));
            }
        });
        thread.shutdown();
    }

    private void awaitStop() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment done = arena.allocate(JAVA_BOOLEAN);
            MemorySegment fault = arena.allocate(JAVA_BOOLEAN);
            long pauseNs = 20_000;
            for (int dpu : dpus) {
                MemorySegment pointer = set.dpu(dpu).get(ADDRESS, Abi.offset(Abi.SET, "dpu"));
                while (library.status(Call.STATUS_DPU, pointer, done, fault) == 0
                        && !done.get(JAVA_BOOLEAN, 0)
                        && !fault.get(JAVA_BOOLEAN, 0)) {
                    LockSupport.parkNanos(pauseNs);
                    pauseNs = Math.min(2 * pauseNs, MAX_POLL_NS);
                }
            }
        }
    }

    /** Queries the library first, since the set may be freed as soon as the last DPU is reported. */
    private void report(Call call, int status) {
        String detail = status == 0 ? "" : library.describe(call, status);
        DpuError error = library.error(status);
        List<Integer> failed = status == 0 ? List.of() : error == DpuError.DPU_FAULT ? faulted() : dpus;
        for (int dpu : dpus) {
            if (failed.contains(dpu)) {
                run.fail(dpu, error, detail);
            } else {
                run.finish(dpu);
            }
        }
    }

    /** Returns all the DPUs if the library names none. */
    private List<Integer> faulted() {
        List<Integer> faulted = new ArrayList<>();
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment done = arena.allocate(JAVA_BOOLEAN);
            MemorySegment fault = arena.allocate(JAVA_BOOLEAN);
            for (int dpu : dpus) {
                if (library.status(Call.STATUS, set.dpu(dpu), done, fault) == 0 && fault.get(JAVA_BOOLEAN, 0)) {
                    faulted.add(dpu);
                }
            }
        }
        return faulted.isEmpty() ? dpus : faulted;
    }
}
