package dev.yonder.benchmarks.rma;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.management.ThreadMXBean;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.Writer;
import java.lang.management.ManagementFactory;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiFunction;
import java.util.stream.Collectors;

/**
 * Takes a rank's orders from the command, as lines on a Unix socket, and sleeps between them so that other jobs can have
 * their turns. The rank first sends its process id, and then answers each order with a line:
 *
 * <ul>
 *   <li>{@code open ID KIND BYTES SLOTS THREADS MODE}: nothing.
 *   <li>{@code time ID BATCH BATCHES NANOS}: the steps taken, their nanoseconds, and the JIT's milliseconds so far.
 *   <li>{@code sample ID BATCH BATCHES NANOS}: the nanoseconds of each batch.
 *   <li>{@code watch ID BATCH BATCHES NANOS}: the steps, their nanoseconds, and the bytes a second that the heap allocated.
 *   <li>{@code close ID}: the transport.
 * </ul>
 *
 * <p>A turn runs at least BATCHES of BATCH steps, for at least NANOS, after an untimed run a quarter as long. The ranks of
 * a collective workload are given no time, so that all take the same steps. A failed check ends the process.
 */
final class Orders {
    private static final ThreadMXBean THREADS = ManagementFactory.getPlatformMXBean(ThreadMXBean.class);

    private final Map<String, Trial> trials = new HashMap<>();
    private final BiFunction<Workload, Mode, Trial> opener;

    private Orders(BiFunction<Workload, Mode, Trial> opener) {
        this.opener = opener;
    }

    /** Returns when the command hangs up. */
    static void serve(String socket, BiFunction<Workload, Mode, Trial> opener) {
        Orders orders = new Orders(opener);
        try (SocketChannel line = SocketChannel.open(UnixDomainSocketAddress.of(socket))) {
            BufferedReader in = new BufferedReader(Channels.newReader(line, UTF_8));
            Writer out = Channels.newWriter(line, UTF_8);
            out.append(ProcessHandle.current().pid() + "\n").flush();
            for (String order = in.readLine(); order != null; order = in.readLine()) {
                out.append(orders.obey(order.split(" ", -1))).append('\n').flush();
            }
        } catch (IOException | RuntimeException e) {
            // Unwinding would close windows, which waits for the other ranks.
            e.printStackTrace();
            System.exit(1);
        }
    }

    private String obey(String[] words) {
        if (words[0].equals("open")) {
            Workload workload = new Workload(
                    Workload.Kind.valueOf(words[2]),
                    Integer.parseInt(words[3]),
                    Integer.parseInt(words[4]),
                    Integer.parseInt(words[5]));
            trials.put(words[1], opener.apply(workload, Mode.valueOf(words[6])));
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
        trial.beginTurn();
        CompletableFuture<Long> allocated = words[0].equals("watch")
                ? CompletableFuture.supplyAsync(() -> allocatedPerSecond(nanos), Thread.ofPlatform()::start)
                : null;
        runAll(trial.loops(), batch, batches, nanos);
        trial.endTurn(nanos / 4 + nanos);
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

    /** Counts for all threads, over the middle of a turn, which leaves out the barriers at its ends. */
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
