package dev.yonder.benchmarks;

import dev.yonder.Communicator;
import dev.yonder.Yonder;
import dev.yonder.window.Epoch;
import dev.yonder.window.LockType;
import dev.yonder.window.Window;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongSupplier;
import java.util.stream.Collectors;

/**
 * A rank of {@code bench swap}. It runs the checked load and the pause probe, each on a thread, holds one lock from start
 * to end, and answers the commands of {@link Ranks}. The arguments are the seed and the socket.
 */
public final class SwapProgram {
    /** What the benchmark asks of every rank: a name below, and its numbers. An answer has tabs between its fields. */
    enum Action {
        /** Before the load starts, with shm stopped: rank 0 answers with the median nanoseconds of a put and flush. */
        ROUND_TRIP,
        /** Starts the load, or changes its pace; takes the nanoseconds of rest between steps. */
        LOAD,
        /** Takes a period's start and end, and answers with its probes' nanoseconds. */
        PROBES,
        /** Takes the starting census. */
        CENSUS,
        /** Answers with what has leaked, or an empty word, and then each kind's name, starting count and count now. */
        LEAKS,
        /** Ends the load, checks the totals, and answers with the number of operations checked. */
        FINISH
    }

    private static final int ROUND_TRIPS = 10_000;
    private static final Duration RELEASE_LIMIT = Duration.ofSeconds(20);

    private final Communicator world;
    private final Window held;
    private final CheckedLoad load;
    private final PauseProbe probe;
    private final List<Thread> threads = new ArrayList<>();
    private Census start = new Census(Map.of());
    private volatile long restNanos;
    private volatile boolean finishing;

    private SwapProgram(Window held, CheckedLoad load, PauseProbe probe) {
        this.world = held.communicator();
        this.held = held;
        this.load = load;
        this.probe = probe;
    }

    public static void main(String[] args) {
        try (Yonder yonder = Yonder.join();
                Arena arena = yonder.newArena()) {
            Communicator world = yonder.world();
            try (Window data = Window.allocate(world, CheckedLoad.dataBytes(world.size()));
                    Window locked = Window.allocate(world, Long.BYTES);
                    Window counters = Window.allocate(world, (long) world.size() * Long.BYTES);
                    Window held = Window.allocate(world, Long.BYTES);
                    Epoch _ = data.lockAll();
                    Epoch _ = counters.lockAll();
                    Epoch _ = held.lock(LockType.EXCLUSIVE, (world.rank() + 1) % world.size())) {
                world.barrier();

                CheckedLoad load = new CheckedLoad(data, locked, arena, Long.parseLong(args[0]));
                SwapProgram program = new SwapProgram(held, load, new PauseProbe(counters));
                // A failed check must not unwind into a close that waits for ranks which are still at work.
                Thread.setDefaultUncaughtExceptionHandler((_, failure) -> program.halt(failure));
                Ranks.serve(args[1], words -> program.answer(words, arena));
                if (!program.finishing) {
                    Runtime.getRuntime().halt(1); // The benchmark has failed, and says why.
                }
            }
        }
    }

    private void halt(Throwable failure) {
        System.err.print("rank " + world.rank() + ": ");
        failure.printStackTrace(System.err);
        Runtime.getRuntime().halt(1);
    }

    private String answer(String[] words, Arena arena) throws IOException, InterruptedException {
        List<?> answer =
                switch (Action.valueOf(words[0])) {
                    case ROUND_TRIP -> roundTrip(arena.allocate(ValueLayout.JAVA_LONG));
                    case LOAD -> setLoad(Long.parseLong(words[1]));
                    case PROBES -> {
                        List<Long> nanos = probe.during(Long.parseLong(words[1]), Long.parseLong(words[2]));
                        requireLockStillHeld();
                        yield nanos;
                    }
                    case CENSUS -> {
                        start = settledCensus();
                        yield List.of();
                    }
                    case LEAKS -> leaks();
                    case FINISH -> finish();
                };
        return answer.stream().map(String::valueOf).collect(Collectors.joining("\t"));
    }

    /** The first half warms up. */
    private List<Long> roundTrip(MemorySegment source) {
        List<Long> median = List.of();
        if (world.rank() == 0) {
            if (!world.transportTo(1).equals("tcp")) {
                throw new IllegalStateException("the route is on " + world.transportTo(1) + ", not tcp");
            }
            long[] nanos = new long[ROUND_TRIPS];
            for (int i = 0; i < 2 * ROUND_TRIPS; i++) {
                long begin = System.nanoTime();
                held.put(source, 1, 0);
                held.flush(1);
                nanos[i % ROUND_TRIPS] = System.nanoTime() - begin;
            }
            Arrays.sort(nanos);
            median = List.of(nanos[ROUND_TRIPS / 2]);
        }
        world.barrier();
        return median;
    }

    private List<Long> setLoad(long rest) {
        restNanos = rest;
        if (threads.isEmpty()) {
            threads.add(repeat("bench-load", load::step, () -> restNanos));
            threads.add(repeat("bench-probe", probe::probe, () -> PauseProbe.GAP_NANOS));
        }
        return List.of();
    }

    private Thread repeat(String name, Runnable step, LongSupplier rest) {
        return Thread.ofPlatform().daemon().name(name).start(() -> {
            while (!finishing) {
                step.run();
                LockSupport.parkNanos(rest.getAsLong());
            }
        });
    }

    private void requireLockStillHeld() {
        int target = (world.rank() + 2) % world.size();
        if (held.tryLock(LockType.SHARED, target, Duration.ZERO).isPresent()) {
            throw new IllegalStateException("the exclusive lock on rank " + target + " was lost in a swap");
        }
    }

    /** Counts until nothing shrinks any more, so that what is on its way out cannot hide a later leak. */
    private static Census settledCensus() throws IOException {
        Census earlier;
        Census later = Census.take();
        do {
            earlier = later;
            later = Census.take();
        } while (!earlier.growthSince(later).isEmpty());
        return later;
    }

    private List<Object> leaks() throws IOException {
        long deadline = System.nanoTime() + RELEASE_LIMIT.toNanos();
        Census now = Census.take();
        while (!now.growthSince(start).isEmpty() && System.nanoTime() < deadline) {
            LockSupport.parkNanos(200_000_000);
            now = Census.take();
        }
        List<Object> answer = new ArrayList<>(List.of(now.growthSince(start).replaceAll("\\s", " ")));
        for (String kind : now.held().keySet()) {
            answer.addAll(List.of(kind, start.count(kind), now.count(kind)));
        }
        return answer;
    }

    private List<Long> finish() throws InterruptedException {
        finishing = true;
        for (Thread thread : threads) {
            thread.join();
        }
        load.checkTotals();
        return List.of(load.steps() * CheckedLoad.OPERATIONS_PER_STEP);
    }
}
