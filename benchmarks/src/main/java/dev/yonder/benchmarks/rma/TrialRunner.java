package dev.yonder.benchmarks.rma;

import com.sun.management.ThreadMXBean;
import dev.yonder.Yonder;
import dev.yonder.benchmarks.Ranks;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;

/**
 * Runs a rank's trials, and sleeps between the commands of {@link Ranks} so that other jobs can run. The commands, and
 * their answers:
 *
 * <ul>
 *   <li>{@code open ID KIND BYTES SLOTS THREADS MODE}: nothing.
 *   <li>{@code time ID BATCH BATCHES NANOS}: the steps taken, their nanoseconds, and the JIT's milliseconds so far.
 *   <li>{@code sample ID BATCH BATCHES NANOS}: the nanoseconds of each batch.
 *   <li>{@code watch ID BATCH BATCHES NANOS}: the steps, their nanoseconds, and the bytes a second that the heap allocated.
 *   <li>{@code close ID}: the transport.
 * </ul>
 *
 * <p>A round runs at least BATCHES of BATCH steps, for at least NANOS, after an untimed run a quarter as long. The ranks of
 * a collective workload are given no time, so that all take the same steps. A failed check ends the process.
 */
public final class TrialRunner {
    private static final ThreadMXBean THREADS = ManagementFactory.getPlatformMXBean(ThreadMXBean.class);

    private final Map<String, Trial> trials = new HashMap<>();
    private final Opener opener;

    /** Makes this process's part in a trial. */
    public interface Opener {
        Trial open(Workload workload, Mode mode) throws IOException, InterruptedException;
    }

    private TrialRunner(Opener opener) {
        this.opener = opener;
    }

    /** Answers the commands until the benchmark hangs up. */
    public static void serve(String socket, Opener opener) {
        Ranks.serve(socket, new TrialRunner(opener)::answer);
    }

    /** Takes the socket, after the word {@code floor} for a process that runs workloads without Yonder. */
    public static void main(String[] args) {
        if (args.length > 1) {
            serve(args[1], TrialRunner::openFloor);
            return;
        }
        try (Yonder yonder = Yonder.join()) {
            serve(args[0], (workload, mode) -> open(yonder, workload, mode));
        }
    }

    private static Trial openFloor(Workload workload, Mode mode) {
        return mode == Mode.BARE_MEMORY
                ? new MemoryFloor(workload)
                : new SocketFloor(workload, mode == Mode.BARE_BLOCKING);
    }

    private static Trial open(Yonder yonder, Workload workload, Mode mode) {
        return workload.kind().needsWindow()
                ? new WindowTrial(yonder, workload, mode)
                : new CollectiveLoop(yonder.world(), workload);
    }

    private String answer(String[] words) throws IOException, InterruptedException {
        if (words[0].equals("open")) {
            trials.put(words[1], opener.open(Workload.decode(words, 2), Mode.valueOf(words[6])));
            return "";
        }
        Trial trial = Objects.requireNonNull(trials.get(words[1]));
        if (words[0].equals("close")) {
            trials.remove(words[1]);
            return trial.finish();
        }
        long batch = Long.parseLong(words[2]);
        long batches = Long.parseLong(words[3]);
        long nanos = Long.parseLong(words[4]);
        trial.beginRound();
        CompletableFuture<Long> allocated = words[0].equals("watch")
                ? CompletableFuture.supplyAsync(() -> allocatedPerSecond(nanos), Thread.ofPlatform()::start)
                : null;
        runAll(trial.loops(), batch, batches, nanos);
        trial.endRound(nanos / 4 + nanos);
        if (words[0].equals("sample")) {
            return trial.loops().stream()
                    .flatMapToLong(Loop::samples)
                    .mapToObj(Long::toString)
                    .collect(Collectors.joining(" "));
        }
        long steps = 0;
        long taken = 0;
        for (Loop loop : trial.loops()) {
            steps += batch * loop.lastBatches();
            taken = Math.max(taken, loop.lastNanos());
        }
        return steps + " " + taken + " " + (allocated == null ? compilerMillis() : allocated.join());
    }

    private static void runAll(List<Loop> loops, long batch, long batches, long nanos) {
        List<CompletableFuture<Void>> others = new ArrayList<>();
        for (int i = 1; i < loops.size(); i++) {
            Loop loop = loops.get(i);
            others.add(CompletableFuture.runAsync(() -> run(loop, batch, batches, nanos), Thread.ofPlatform()::start));
        }
        if (!loops.isEmpty()) {
            run(loops.getFirst(), batch, batches, nanos);
        }
        others.forEach(CompletableFuture::join);
    }

    private static void run(Loop loop, long batch, long batches, long nanos) {
        loop.runFor(batch, batches / 4, nanos / 4);
        loop.runFor(batch, batches, nanos);
    }

    /** Counts for all threads, over the middle of a round, which leaves out the barriers at its ends. */
    private static long allocatedPerSecond(long nanos) {
        LockSupport.parkNanos(nanos / 4);
        long start = System.nanoTime();
        long before = THREADS.getTotalThreadAllocatedBytes();
        LockSupport.parkNanos(nanos * 7 / 8);
        long bytes = THREADS.getTotalThreadAllocatedBytes() - before;
        return Math.round(bytes * 1e9 / (System.nanoTime() - start));
    }

    private static long compilerMillis() {
        var compiler = ManagementFactory.getCompilationMXBean();
        return compiler == null ? 0 : compiler.getTotalCompilationTime();
    }
}
