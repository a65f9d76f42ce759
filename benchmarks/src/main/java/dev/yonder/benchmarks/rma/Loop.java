package dev.yonder.benchmarks.rma;

import java.util.stream.LongStream;

/** The steps of one thread. Each pattern has a method of its own, so that the JIT compiles it as it would a program's. */
public abstract class Loop {
    private static final int SAMPLES = 1 << 14;

    private final long[] samples = new long[SAMPLES];
    private long done;
    private long batches;
    private long taken;

    /** Takes the steps numbered from {@code first} up to {@code end}, and throws if one gives a wrong value. */
    public interface Pattern {
        void run(long first, long end);
    }

    public abstract Pattern pattern();

    /** Throws unless what this side holds is right for the steps taken. */
    public abstract void check();

    /** Runs at least so many batches of steps, and for at least so long, with one reading of the clock for each. */
    final void runFor(long batch, long leastBatches, long nanos) {
        Pattern pattern = pattern();
        long start = System.nanoTime();
        long last = start;
        long count = 0;
        do {
            pattern.run(done, done + batch);
            done += batch;
            long now = System.nanoTime();
            samples[(int) (count++ & (SAMPLES - 1))] = now - last;
            last = now;
        } while (count < leastBatches || last - start < nanos);
        batches = count;
        taken = last - start;
    }

    /** Returns all the steps so far. */
    public final long steps() {
        return done;
    }

    final long lastBatches() {
        return batches;
    }

    final long lastNanos() {
        return taken;
    }

    /** Returns the times of the last run's last batches. */
    final LongStream samples() {
        return LongStream.of(samples).limit(batches);
    }
}
