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
import dev.yonder.handle.Handle;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/**
 * The collective that makes one array. Each rank registers its part, and one allgather then tells all of every part, or of a
 * failure, which all throw and which leaves nothing.
 *
 * <pre>
 * an offer:   0 context id   8 elements   16 element size   24 map's hash   28 handle   76 block
 * </pre>
 */
final class CollectiveMaker {
    private static final int SHAPE_AT = 8;
    private static final int SHAPE_BYTES = 20;
    private static final int OFFER_BYTES = SHAPE_AT + SHAPE_BYTES + Handle.BYTES + SharedBlock.Name.BYTES;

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
            List<ByteBuffer> offers = exchange(call, memoryOfSize);
            SpreadArray array = new SpreadArray(
                    lease,
                    context.derive(offers.getFirst().getLong(0)),
                    distribution,
                    elementSize,
                    new SpreadArray.Local(Objects.requireNonNull(own), memory, arena),
                    readParts(offers));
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
    private List<ByteBuffer> exchange(String call, @Nullable LongFunction<MemorySegment> memoryOfSize) {
        List<ByteBuffer> offers = context.allgatherOrFail(call, OFFER_BYTES, mine -> offer(mine, memoryOfSize));
        for (int rank = 0; rank < context.size(); rank++) {
            if (!offers.get(rank)
                    .slice(SHAPE_AT, SHAPE_BYTES)
                    .equals(offers.getFirst().slice(SHAPE_AT, SHAPE_BYTES))) {
                throw invalid(
                        "ranks 0 and %d gave %s different distributions or element sizes; this rank gave %s, of %d bytes each"
                                .formatted(rank, call, distribution, elementSize));
            }
        }
        return offers;
    }

    private void offer(ByteBuffer to, @Nullable LongFunction<MemorySegment> memoryOfSize) {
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
        to.putLong(mesh.newId())
                .putLong(distribution.elements())
                .putLong(elementSize)
                .putInt(distribution.hashCode())
                .put(own.name.encode());
        if (block != null) {
            block.name().write(to);
        }
    }

    private List<SpreadArray.Part> readParts(List<ByteBuffer> offers) {
        List<SpreadArray.Part> all = new ArrayList<>();
        for (ByteBuffer offer : offers) {
            byte[] name = new byte[Handle.BYTES];
            offer.position(SHAPE_AT + SHAPE_BYTES).get(name);
            all.add(new SpreadArray.Part(
                    HandleName.decode(name, mesh), block == null ? null : SharedBlock.Name.read(offer)));
        }
        return all;
    }

    private static YonderException invalid(String problem) {
        return new YonderException(ErrorCode.INVALID_ARGUMENT, problem);
    }
}
