package dev.yonder.core.collective;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Context;
import dev.yonder.core.Fault;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** A collective step that can fail on one rank, such as an allocation, and then fails on all. */
final class AllOrNone {
    private AllOrNone() {}

    /** Runs the step, and returns the {@code byteSize} bytes that each rank wrote; or throws the first rank's failure. */
    static List<ByteBuffer> gather(LocalContext context, String call, int byteSize, Context.Step step) {
        int stride = Integer.BYTES + byteSize;
        ByteBuffer mine = ByteBuffer.allocate(stride).position(Integer.BYTES);
        byte[] failure = {};
        try {
            step.run(mine);
        } catch (YonderException e) {
            failure = Fault.of(e).encode();
        } catch (IOException e) {
            failure = new Fault(ErrorCode.NO_RESOURCES, String.valueOf(e.getMessage())).encode();
        }
        ByteBuffer all = ByteBuffer.allocate(stride * context.size());
        context.allgather(
                call, MemorySegment.ofBuffer(mine.putInt(0, failure.length).clear()), MemorySegment.ofBuffer(all));
        if (IntStream.range(0, context.size()).anyMatch(rank -> all.getInt(rank * stride) > 0)) {
            Map.Entry<Integer, byte[]> first = context.allgatherReports(call, failure)
                    .entrySet()
                    .iterator()
                    .next();
            Fault fault = Fault.decode(first.getValue(), context.worldRank(first.getKey()));
            throw new YonderException(
                    fault.code(), call + " failed on rank " + first.getKey() + ": " + fault.text(), fault.peer());
        }
        return IntStream.range(0, context.size())
                .mapToObj(rank -> all.slice(rank * stride + Integer.BYTES, byteSize))
                .toList();
    }
}
