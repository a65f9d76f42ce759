package dev.yonder.offload.plugins;

import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.offload.BufferRange;
import dev.yonder.offload.Domain;
import dev.yonder.offload.PluginClient;
import dev.yonder.offload.internal.CollectiveCall;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * The client of {@code collectives}, which the workers run while the hosts compute. Every member of the domain makes the
 * same calls in the same order, or all fail with {@code COLLECTIVE_MISMATCH}. Several may be in flight, on different memory; a member makes its calls one at a time.
 *
 * <p>Members are ordered by id. Every segment lies in a buffer of the domain, and belongs to the workers until the request
 * ends. A source and its destination do not overlap, except where a method says so.
 */
public final class Collectives {
    private final Domain domain;
    private final PluginClient client;
    private final List<Long> members;
    private final long self;

    private Collectives(Domain domain, long self) {
        this.domain = domain;
        this.self = self;
        client = Arguments.ownPlugin(domain, self, "collectives");
        members = domain.members();
    }

    /**
     * {@return a client that takes part as this participant's only member}
     *
     * @param domain a running domain whose members all have the plugin
     * @throws YonderException {@code INVALID_ARGUMENT} unless that names one member of this participant;
     *     {@code NOT_FOUND} if its worker lacks the plugin
     */
    public static Collectives of(Domain domain) {
        return of(domain, Arguments.onlyOwnMember(domain));
    }

    /**
     * {@return a client that takes part as one of this participant's members}
     *
     * @param domain a running domain whose members all have the plugin
     * @param member the id of one of this participant's members
     * @throws YonderException {@code INVALID_ARGUMENT} unless that names one member of this participant;
     *     {@code NOT_FOUND} if its worker lacks the plugin
     */
    public static Collectives of(Domain domain, long member) {
        return new Collectives(domain, member);
    }

    /**
     * Combines the sources element by element, in the members' order. The destination may be the source.
     *
     * @param source this member's bytes
     * @param destination not to be read until the request ends
     * @param type the type of the elements
     * @param op one that the type {@linkplain DataType#supports(ReduceOp) supports}
     * @return the request, which ends when this member's memory is the caller's again
     */
    public Request<Void> allreduceAsync(MemorySegment source, MemorySegment destination, DataType type, ReduceOp op) {
        if (!type.supports(op) || source.byteSize() % type.byteSize() != 0) {
            throw Arguments.invalid(op + " cannot combine " + source.byteSize() + " bytes as " + type);
        }
        checkLength("destination", destination, source.byteSize());
        if (source.address() != destination.address()) {
            checkApart(source, destination);
        }
        return submit(CollectiveCall.Kind.ALLREDUCE, type, op, 0, source, destination, List.of());
    }

    /**
     * Fills the destination with every member's source.
     *
     * @param source this member's bytes
     * @param destination not to be read until the request ends
     * @return the request, which ends when this member's memory is the caller's again
     */
    public Request<Void> allgatherAsync(MemorySegment source, MemorySegment destination) {
        checkLength("destination", destination, source.byteSize() * members.size());
        return move(CollectiveCall.Kind.ALLGATHER, source, destination, List.of());
    }

    /**
     * Copies the root member's buffer into every other's.
     *
     * @param buffer read on the root, and overwritten on the others
     * @param root a member id
     * @return the request, which ends when this member's memory is the caller's again
     */
    public Request<Void> broadcastAsync(MemorySegment buffer, long root) {
        if (!members.contains(root)) {
            throw Arguments.invalid("the root, " + root + ", is not a member of the domain");
        }
        MemorySegment destination = root == self ? null : buffer;
        return submit(
                CollectiveCall.Kind.BROADCAST, DataType.BYTE, ReduceOp.REPLACE, root, buffer, destination, List.of());
    }

    /**
     * Sends the source's i-th equal part to the i-th member, and fills the destination's with what that sends.
     *
     * @param source this member's bytes
     * @param destination not to be read until the request ends
     * @return the request, which ends when this member's memory is the caller's again
     */
    public Request<Void> alltoallAsync(MemorySegment source, MemorySegment destination) {
        if (source.byteSize() % members.size() != 0) {
            throw Arguments.invalid(source.byteSize() + " bytes are not " + members.size() + " equal parts");
        }
        checkLength("destination", destination, source.byteSize());
        return move(CollectiveCall.Kind.ALLTOALL, source, destination, List.of());
    }

    /**
     * As {@link #alltoallAsync}, with each part's length in bytes. The parts lie side by side and fill their segment.
     *
     * @param source this member's bytes
     * @param sentLengths the bytes for each member
     * @param destination not to be read until the request ends
     * @param receivedLengths the bytes from each member
     * @return the request, which ends when this member's memory is the caller's again
     */
    public Request<Void> alltoallvAsync(
            MemorySegment source, long[] sentLengths, MemorySegment destination, long[] receivedLengths) {
        checkLength("source", source, total(sentLengths));
        checkLength("destination", destination, total(receivedLengths));
        List<Long> parts = LongStream.concat(Arrays.stream(sentLengths), Arrays.stream(receivedLengths))
                .boxed()
                .toList();
        return move(CollectiveCall.Kind.ALLTOALLV, source, destination, parts);
    }

    private long total(long[] lengths) {
        if (lengths.length != members.size()
                || Arrays.stream(lengths).anyMatch(length -> length < 0 || length > Long.MAX_VALUE / lengths.length)) {
            throw Arguments.invalid(
                    Arrays.toString(lengths) + " is not one length for each of " + members.size() + " members");
        }
        return Arrays.stream(lengths).sum();
    }

    private Request<Void> move(
            CollectiveCall.Kind kind, MemorySegment source, MemorySegment destination, List<Long> parts) {
        checkApart(source, destination);
        return submit(kind, DataType.BYTE, ReduceOp.REPLACE, 0, source, destination, parts);
    }

    private Request<Void> submit(
            CollectiveCall.Kind kind,
            DataType type,
            ReduceOp op,
            long root,
            MemorySegment source,
            @Nullable MemorySegment destination,
            List<Long> parts) {
        BufferRange from = Arguments.range(domain, source, "source");
        BufferRange to = destination == null ? from : Arguments.writableRange(domain, destination, "destination");
        return Arguments.submit(client, new CollectiveCall(kind, type, op, root, from, to, parts).encode());
    }

    private static void checkLength(String what, MemorySegment segment, long wanted) {
        if (segment.byteSize() != wanted) {
            throw Arguments.invalid("the " + what + " has " + segment.byteSize() + " bytes, but needs " + wanted);
        }
    }

    private static void checkApart(MemorySegment source, MemorySegment destination) {
        if (source.asOverlappingSlice(destination)
                .filter(shared -> shared.byteSize() > 0)
                .isPresent()) {
            throw Arguments.invalid("the source overlaps the destination");
        }
    }
}
