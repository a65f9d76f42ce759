package dev.yonder.itests.dpu;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.Request;
import dev.yonder.dpu.Dpu;
import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuException;
import dev.yonder.dpu.DpuGroup;
import dev.yonder.dpu.DpuProgram;
import dev.yonder.dpu.DpuRank;
import dev.yonder.dpu.DpuSet;
import dev.yonder.dpu.TransferFlag;
import dev.yonder.harness.Await;
import dev.yonder.harness.Job;
import dev.yonder.harness.Rank;
import java.io.Serializable;
import java.lang.foreign.MemorySegment;
import java.util.SplittableRandom;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.function.Executable;

/** A set of 12 DPUs, in ranks of 8 and 4, that has the {@link Probe}; and what the tests do with it, in the rank. */
final class Rig implements AutoCloseable {
    final Rank rank;
    final Target target;
    final DpuSet set;

    /** What a test does with a new rig. */
    interface Check extends Serializable {
        void run(Rig rig) throws Exception;
    }

    Rig(Rank rank, Target target) {
        this.rank = rank;
        this.target = target;
        set = allocate(12, "sgXferEnable=true");
        load(set);
    }

    static void check(Job job, Target target, Check check) {
        job.on(0, rank -> {
            try (Rig rig = new Rig(rank, target)) {
                check.run(rig);
            }
        });
    }

    DpuSet allocate(int dpus, String profile) {
        return DpuSet.allocate(rank.yonder(), dpus, target.profile + "," + profile);
    }

    DpuProgram load(DpuGroup group) {
        return group.load(MemorySegment.ofArray(target.image()));
    }

    Dpu dpu(int index) {
        return set.dpus().get(index);
    }

    DpuRank dpuRank(int index) {
        return set.ranks().get(index);
    }

    /** Launches a group that runs until {@link #open}. */
    static Request<Void> launchGated(DpuGroup group) {
        group.copyTo("gate", 0, longs(0));
        group.copyTo("mode", 0, longs(Probe.GATE));
        return group.launchAsync();
    }

    static void open(DpuGroup group) {
        group.broadcast("gate", 0, longs(1), TransferFlag.PARALLEL);
    }

    static MemorySegment longs(long... values) {
        return MemorySegment.ofArray(values);
    }

    static byte[] random(long seed, int length) {
        byte[] bytes = new byte[length];
        new SplittableRandom(seed).nextBytes(bytes);
        return bytes;
    }

    static long sum(byte[] bytes) {
        return IntStream.range(0, bytes.length).mapToLong(i -> bytes[i] & 0xff).sum();
    }

    static long read(Dpu dpu, String symbol) {
        long[] value = new long[1];
        dpu.copyFrom(symbol, 0, MemorySegment.ofArray(value));
        return value[0];
    }

    static byte[] read(Dpu dpu, String symbol, long offset, int length) {
        byte[] bytes = new byte[length];
        dpu.copyFrom(symbol, offset, MemorySegment.ofArray(bytes));
        return bytes;
    }

    /** Takes the start of a class's name. */
    static boolean anyThreadIsIn(String classes) {
        return Thread.getAllStackTraces().values().stream()
                .flatMap(Stream::of)
                .anyMatch(frame -> frame.getClassName().startsWith(classes));
    }

    static void await(CountDownLatch latch) throws InterruptedException {
        assertTrue(latch.await(Await.DEADLINE.toSeconds(), TimeUnit.SECONDS), "a latch stayed shut");
    }

    static DpuException assertDpuError(DpuError error, Executable call) {
        DpuException failure = assertThrows(DpuException.class, call, "wanted " + error);
        assertEquals(error, failure.error(), failure::toString);
        assertSays(failure, "DPU_ERR_" + error);
        return failure;
    }

    static void assertSays(Throwable failure, String words) {
        assertTrue(failure.getMessage().contains(words), failure::toString);
    }

    @Override
    public void close() {
        set.close();
    }
}
