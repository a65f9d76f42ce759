package dev.yonder.itests.offload;

import static dev.yonder.harness.Failures.assertFails;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.ErrorCode;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Signals;
import dev.yonder.offload.plugins.Rdmo;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** Steps for the three ranks of a running domain, with rank 0 as the target. */
final class RdmoChecks {
    private static final long TARGET = Kept.memberOf(0);
    private static final int RECORD_BYTES = 24;

    private RdmoChecks() {}

    /** Collective: exposes a cursor, and the log behind it. */
    private static Rdmo.Log openLog(Rank rank, Rdmo rdmo, int buffer, long length) {
        MemorySegment memory = Kept.buffer(rank, buffer).fill((byte) 0);
        long[] keys = rank.id() == 0
                ? new long[] {rdmo.expose(memory.asSlice(0, 16)), rdmo.expose(memory.asSlice(16, length))}
                : new long[2];
        rank.communicator().broadcast(MemorySegment.ofArray(keys), 0);
        return new Rdmo.Log(keys[0], 8, keys[1]);
    }

    /** Appends numbered records until the signal is raised, and checks that each is there once, whole and in its order. */
    static void appendUntil(Rank rank, int buffer, String signal) {
        Rdmo rdmo = Rdmo.at(Kept.domain(rank), TARGET);
        Rdmo.Log log = openLog(rank, rdmo, buffer, Kept.BUFFER_BYTES - 16);
        long most = (Kept.BUFFER_BYTES - 16L) / RECORD_BYTES / rank.size();
        long count = 0;
        do {
            for (int burst = 0; burst < 10 && count < most; burst++, count++) {
                rdmo.append(log, Bytes.longs(rank.id(), count, ~count));
            }
            if (count == 10 && rank.id() == 0) {
                Signals.raise(rank, signal + " began");
            }
            LockSupport.parkNanos(1_000_000);
        } while (!Signals.isRaised(rank, signal));
        rdmo.flush();

        long[] counts = rank.communicator().allgather(count);
        if (rank.id() == 0) {
            long[] seen = new long[rank.size()];
            MemorySegment memory = Kept.buffer(rank, buffer);
            for (long at = 16; at < 16 + Bytes.longAt(memory, 8); at += RECORD_BYTES) {
                long number = seen[(int) Bytes.longAt(memory, at)]++;
                assertThat(memory.asSlice(at + 8, 16).toArray(JAVA_LONG)).containsExactly(number, ~number);
            }
            assertThat(seen).isEqualTo(counts);
        }
    }

    static void reportBadRequestsToTheInitiator(Rank rank) {
        Rdmo rdmo = Rdmo.at(Kept.domain(rank), TARGET);
        Rdmo.Log log = openLog(rank, rdmo, 1, 32);
        if (rank.id() == 1) {
            rdmo.append(log, Bytes.longs(1, 2));
            rdmo.append(log, Bytes.longs(7, 7, 7));
            rdmo.append(log, Bytes.longs(3));
            assertThat(assertFails(ErrorCode.OUT_OF_BOUNDS, rdmo::flush))
                    .hasMessageContaining("an append of 24 bytes at the cursor 16 overflows the log of 32 bytes");
            rdmo.append(new Rdmo.Log(log.cursorKey(), 8, 12345), Bytes.longs(7));
            rdmo.append(log, Bytes.longs(4));
            assertThat(assertFails(ErrorCode.NOT_FOUND, rdmo::flush)).hasMessageContaining("key 12345");
            rdmo.append(new Rdmo.Log(log.cursorKey(), 9, log.dataKey()), Bytes.zeros(0));
            assertFails(ErrorCode.OUT_OF_BOUNDS, rdmo::flush);
            rdmo.scatter(List.of(
                    new Rdmo.Entry(log.dataKey(), 25, Bytes.longs(7)),
                    new Rdmo.Entry(log.cursorKey(), 0, Bytes.longs(9))));
            assertFails(ErrorCode.OUT_OF_BOUNDS, rdmo::flush);
            rdmo.flush();
            assertFails(ErrorCode.INVALID_ARGUMENT, () -> rdmo.withdraw(log.dataKey()));
            assertFails(ErrorCode.INVALID_ARGUMENT, () -> rdmo.expose(Kept.buffer(rank, 0)));
            assertFails(ErrorCode.LIMIT_EXCEEDED, () -> rdmo.append(log, Bytes.zeros(Rdmo.MAX_BYTES + 1)));
        }
        rank.barrier();
        if (rank.id() == 0) {
            assertThat(Kept.buffer(rank, 1).asSlice(0, 56).toArray(JAVA_LONG)).containsExactly(9, 32, 1, 2, 3, 4, 0);
            rdmo.withdraw(log.dataKey());
        }
        rank.barrier();
        rdmo.scatter(List.of(new Rdmo.Entry(log.dataKey(), 0, Bytes.longs(7))));
        assertFails(ErrorCode.NOT_FOUND, rdmo::flush);
    }

    /** Nobody flushes: the target sees the flag behind the fence, and then the record and its cursor are there. */
    static void publishBehindAFence(Rank rank) {
        Rdmo rdmo = Rdmo.at(Kept.domain(rank), TARGET);
        MemorySegment record = Bytes.random(1, Rdmo.MAX_BYTES);
        Rdmo.Log log = openLog(rank, rdmo, 1, record.byteSize());
        if (rank.id() == 2) {
            rdmo.append(log, record);
            rdmo.fence();
            rdmo.scatter(List.of(new Rdmo.Entry(log.cursorKey(), 0, Bytes.longs(1))));
        } else if (rank.id() == 0) {
            MemorySegment memory = Kept.buffer(rank, 1);
            Await.until("the flag is set", () -> Bytes.longAt(memory, 0) == 1);
            assertThat(Bytes.longAt(memory, 8)).isEqualTo(record.byteSize());
            Bytes.assertSameBytes(record, memory.asSlice(16, record.byteSize()), "the record");
        }
    }
}
