package dev.yonder.services.offload.host;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import dev.yonder.offload.Exchange;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;

/** The allgathers by which a domain's participants wire up. Only the thread that starts the domain uses this. */
final class ExchangeRounds {
    private static final long MAX_GATHERED_BYTES = 32 << 20;
    private static final long FIRST_POLL_NS = 50_000;
    private static final long LAST_POLL_NS = 5_000_000;

    private final Exchange exchange;
    private final int size;
    private final BooleanSupplier stopped;

    ExchangeRounds(Exchange exchange, BooleanSupplier stopped) {
        this.exchange = exchange;
        this.size = exchange.size();
        this.stopped = stopped;
    }

    /** Runs the step, and returns each participant's bytes. If any step fails, every participant throws the first failure. */
    List<byte[]> gather(OffloadHost.IoCall<byte[]> step) {
        byte[] mine;
        boolean failed = true;
        try {
            mine = step.call();
            failed = false;
        } catch (YonderException e) {
            mine = Fault.of(e).encode();
        } catch (IOException e) {
            mine = new Fault(ErrorCode.PEER_FAILED, String.valueOf(e.getMessage())).encode();
        } catch (RuntimeException e) {
            mine = new Fault(ErrorCode.HANDLER_FAILED, Fault.describe(e)).encode();
        }
        // A negative length means that the bytes are a fault.
        byte[] length = ByteBuffer.allocate(Integer.BYTES)
                .putInt(failed ? -mine.length : mine.length)
                .array();
        int[] lengths = gatherEqual(length).stream()
                .mapToInt(bytes -> ByteBuffer.wrap(bytes).getInt())
                .toArray();
        int longest = IntStream.of(lengths).map(Math::abs).max().orElseThrow();
        List<byte[]> padded =
                longest == 0 ? Collections.nCopies(size, mine) : gatherEqual(Arrays.copyOf(mine, longest));
        List<byte[]> all = new ArrayList<>();
        for (int index = 0; index < size; index++) {
            all.add(Arrays.copyOf(padded.get(index), Math.abs(lengths[index])));
            if (lengths[index] < 0) {
                Fault fault = Fault.decode(all.getLast(), -1);
                throw new YonderException(
                        fault.code(), "the domain did not start, since on participant " + index + ", " + fault.text());
            }
        }
        return all;
    }

    /** Gathers arrays that have the same length on every participant. */
    List<byte[]> gatherEqual(byte[] mine) {
        if ((long) mine.length * size > MAX_GATHERED_BYTES) {
            throw new YonderException(
                    ErrorCode.LIMIT_EXCEEDED,
                    "%d participants of up to %d bytes each are past the limit of %d for a domain's description"
                            .formatted(size, mine.length, MAX_GATHERED_BYTES));
        }
        checkNotStopped();
        // The memory is native because the exchange may pass it to a native library.
        try (Arena arena = Arena.ofShared()) {
            MemorySegment all = arena.allocate((long) mine.length * size);
            try (Exchange.Round round = exchange.allgather(arena.allocateFrom(JAVA_BYTE, mine), all)) {
                for (long pollNs = FIRST_POLL_NS; !round.isDone(); pollNs = Math.min(2 * pollNs, LAST_POLL_NS)) {
                    checkNotStopped();
                    LockSupport.parkNanos(pollNs);
                }
            }
            return IntStream.range(0, size)
                    .mapToObj(index ->
                            all.asSlice((long) index * mine.length, mine.length).toArray(JAVA_BYTE))
                    .toList();
        }
    }

    void checkNotStopped() {
        if (stopped.getAsBoolean()) {
            throw new YonderException(ErrorCode.CLOSED, "the domain was stopped while it started");
        }
    }
}
