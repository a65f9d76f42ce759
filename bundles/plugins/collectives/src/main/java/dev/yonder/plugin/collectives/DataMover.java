package dev.yonder.plugin.collectives;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.offload.BufferRange;
import dev.yonder.offload.internal.CollectiveCall;
import dev.yonder.spi.offload.Member;
import dev.yonder.spi.offload.Membership;
import dev.yonder.spi.offload.PluginContext;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/** One worker's part of a collective that every member has entered. */
final class DataMover {
    private static final long CHUNK_BYTES = 256 << 10;

    private final PluginContext context;
    private final List<Member> members;
    private final List<CollectiveCall> calls;
    private final int size;
    private final int self;
    private final CollectiveCall own;

    /** The calls are in the members' order. */
    DataMover(PluginContext context, Membership domain, List<CollectiveCall> calls) {
        this.context = context;
        this.calls = calls;
        members = domain.members();
        size = members.size();
        self = members.indexOf(domain.self());
        own = calls.get(self);
    }

    void move() {
        checkAgreement();
        long length = own.source().byteSize();
        switch (own.kind()) {
            case ALLREDUCE -> reduce();
            case ALLGATHER -> fromEach(from -> pull(from, 0, from * length, length));
            case ALLTOALL ->
                fromEach(from -> pull(from, self * (length / size), from * (length / size), length / size));
            case ALLTOALLV ->
                fromEach(from -> pull(from, sum(from, 0, self), sum(self, size, size + from), part(from, self)));
            case BROADCAST ->
                fromEach(from -> {
                    if (from != self && members.get(from).id() == own.root()) {
                        pull(from, 0, 0, length);
                    }
                });
        }
    }

    private void checkAgreement() {
        String first = calls.getFirst().signature();
        for (int from = 1; from < size; from++) {
            String other = calls.get(from).signature();
            if (!other.equals(first)) {
                throw new YonderException(
                        ErrorCode.COLLECTIVE_MISMATCH,
                        "%s called %s, but %s called %s"
                                .formatted(members.getFirst(), first, members.get(from), other));
            }
        }
        for (int from = 0; own.kind() == CollectiveCall.Kind.ALLTOALLV && from < size; from++) {
            long sent = part(from, self);
            long expected = part(self, size + from);
            if (sent != expected) {
                throw new YonderException(
                        ErrorCode.COLLECTIVE_MISMATCH,
                        "%s sends %d bytes to %s, which expects %d"
                                .formatted(members.get(from), sent, members.get(self), expected));
            }
        }
    }

    private long part(int member, int index) {
        return calls.get(member).parts().get(index);
    }

    private long sum(int member, int first, int end) {
        return IntStream.range(first, end)
                .mapToLong(index -> part(member, index))
                .sum();
    }

    /** Starts with this worker's own host, so that not all read from one at a time. */
    private void fromEach(IntConsumer action) {
        IntStream.range(0, size).forEach(step -> action.accept((self + step) % size));
    }

    /** Copies from a member's source into this member's destination. */
    private void pull(int from, long sourceAt, long destinationAt, long length) {
        MemorySegment staging = staging(length);
        for (long done = 0; done < length; done += CHUNK_BYTES) {
            MemorySegment chunk = staging.asSlice(0, Math.min(CHUNK_BYTES, length - done));
            read(from, chunk, sourceAt + done);
            write(self, chunk, destinationAt + done);
            members.get(self).flush();
        }
    }

    /** Combines this worker's slice of every source, and writes it to every destination. No other touches that slice. */
    private void reduce() {
        int width = own.type().byteSize();
        long slice = Math.ceilDiv(own.source().byteSize() / width, size) * width;
        long end = Math.min(own.source().byteSize(), slice * (self + 1));
        MemorySegment totals = staging(slice);
        MemorySegment operands = staging(slice);
        for (long at = slice * self; at < end; at += CHUNK_BYTES) {
            long length = Math.min(CHUNK_BYTES, end - at);
            MemorySegment total = totals.asSlice(0, length);
            read(0, total, at);
            for (int from = 1; from < size; from++) {
                read(from, operands.asSlice(0, length), at);
                context.reduce(own.type(), own.op(), operands.asSlice(0, length), total);
            }
            for (int to = 0; to < size; to++) {
                write(to, total, at);
            }
            members.forEach(Member::flush);
        }
    }

    private static MemorySegment staging(long length) {
        return MemorySegment.ofArray(new long[(int) Math.ceilDiv(Math.min(length, CHUNK_BYTES), Long.BYTES)]);
    }

    private void read(int from, MemorySegment chunk, long at) {
        BufferRange source = calls.get(from).source();
        members.get(from).buffer(source.buffer()).get(chunk, source.offset() + at);
        members.get(from).flush();
    }

    private void write(int to, MemorySegment chunk, long at) {
        BufferRange destination = calls.get(to).destination();
        members.get(to).buffer(destination.buffer()).put(chunk, destination.offset() + at);
    }
}
