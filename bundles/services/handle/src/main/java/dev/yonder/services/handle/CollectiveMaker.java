package dev.yonder.services.handle;

import dev.yonder.Communicator;
import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Context;
import dev.yonder.core.Lease;
import dev.yonder.core.Mesh;
import dev.yonder.core.OwnedArena;
import dev.yonder.core.SharedBlock;
import dev.yonder.handle.CollectiveHandle;
import dev.yonder.handle.Distribution;
import dev.yonder.handle.Functions;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/**
 * The collective that makes one array. Each rank registers its part, and one allgather then tells all of every part, or of a
 * failure, which all throw and which leaves nothing.
 */
final class CollectiveMaker {

    private final Context context;
    private final Lease lease;
    private final Mesh mesh;
    private final Distribution distribution;
    private final long elementSize;
    private final OwnedArena arena;
    private @Nullable SharedBlock block;
    private @Nullable MemorySegment memory;
    private @Nullable RankRegistration own;

    CollectiveMaker(Communicator communicator, Distribution distribution, long elementSize) {
        this.context = Context.of(communicator);
        this.lease = Lease.of(communicator);
        this.mesh = lease.mesh();
        this.distribution = Objects.requireNonNull(distribution, "distribution");
        this.elementSize = elementSize;
        this.arena = mesh.memory().newArena();
    }

    CollectiveHandle allocate() {
        return make("CollectiveHandle.allocate", byteSize -> {
            try {
                block = mesh.memory().createBlock(arena, 0, byteSize);
                return block.body();
            } catch (IOException e) {
                throw new YonderException(ErrorCode.NO_RESOURCES, String.valueOf(e.getMessage()));
            }
        });
    }

    CollectiveHandle register(@Nullable MemorySegment given) {
        if (given == null) {
            return make("CollectiveHandle.ofFunctions", null);
        }
        return make("CollectiveHandle.over", byteSize -> {
            if (given.byteSize() < byteSize) {
                throw invalid("its part needs " + byteSize + " bytes, but its segment has " + given.byteSize());
            }
            return given.asSlice(0, byteSize);
        });
    }

    private CollectiveHandle make(String call, @Nullable LongFunction<MemorySegment> memoryOfSize) {
        try {
            List<ArrayOffer> offers = exchange(call, memoryOfSize);
            SpreadArray array = new SpreadArray(
                    lease,
                    context.derive(offers.getFirst().contextId()),
                    distribution,
                    elementSize,
                    new SpreadArray.Local(Objects.requireNonNull(own), memory, arena),
                    offers);
            lease.own(array);
            return array;
        } catch (RuntimeException e) {
            if (own != null) {
                own.abandon();
            }
            arena.close();
            throw e;
        }
    }

    /** Returns every rank's offer, once all are known to be good and alike. */
    private List<ArrayOffer> exchange(String call, @Nullable LongFunction<MemorySegment> memoryOfSize) {
        List<ArrayOffer> offers =
                context
                        .allgatherOrFail(
                                call,
                                ArrayOffer.BYTES,
                                to -> offer(memoryOfSize).write(to))
                        .stream()
                        .map(from -> ArrayOffer.read(from, mesh, block != null))
                        .toList();
        for (int rank = 0; rank < context.size(); rank++) {
            if (!offers.get(rank).shape().equals(offers.getFirst().shape())) {
                throw invalid(
                        "ranks 0 and %d gave %s different distributions or element sizes; this rank gave %s, of %d bytes each"
                                .formatted(rank, call, distribution, elementSize));
            }
        }
        return offers;
    }

    private ArrayOffer offer(@Nullable LongFunction<MemorySegment> memoryOfSize) {
        if (distribution.ranks() != context.size()) {
            throw invalid(
                    "the distribution has " + distribution.ranks() + " ranks, but the communicator " + context.size());
        }
        if (elementSize < 1 || distribution.elements() > Long.MAX_VALUE / elementSize) {
            throw invalid("an array cannot have " + distribution.elements() + " elements of " + elementSize + " bytes");
        }
        if (memoryOfSize != null) {
            memory = memoryOfSize.apply(distribution.elementsOn(context.rank()) * elementSize);
        } else if (elementSize > Functions.MAX_BYTES) {
            throw new YonderException(
                    ErrorCode.LIMIT_EXCEEDED,
                    "an element of " + elementSize + " bytes is past a function's limit of " + Functions.MAX_BYTES);
        }
        own = new RankRegistration(lease, memory);
        own.open();
        ArrayOffer.Shape shape = new ArrayOffer.Shape(distribution.elements(), elementSize, distribution.hashCode());
        return new ArrayOffer(mesh.newId(), shape, own.name, block == null ? null : block.name());
    }

    private static YonderException invalid(String problem) {
        return new YonderException(ErrorCode.INVALID_ARGUMENT, problem);
    }
}
