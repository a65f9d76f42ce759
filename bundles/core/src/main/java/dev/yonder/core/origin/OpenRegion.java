package dev.yonder.core.origin;

import dev.yonder.AtomicOp;
import dev.yonder.DataType;
import dev.yonder.Pieces;
import dev.yonder.Request;
import dev.yonder.core.Completion;
import dev.yonder.core.Fault;
import dev.yonder.core.Promise;
import dev.yonder.core.RemoteRegion;
import dev.yonder.core.memory.BorrowedBlocks;
import dev.yonder.core.memory.MeshMemory;
import dev.yonder.core.memory.OpenBlock;
import dev.yonder.core.ring.Operation;
import dev.yonder.core.route.PeerRoute;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/**
 * The one implementation of an open region. Memory that is not mapped is checked by its owner at each access. A mapped
 * {@link OpenBlock} is checked here, after each access.
 */
final class OpenRegion implements RemoteRegion.Open {
    private final RouteTarget target;
    private final PeerRoute route;
    private final RemoteRegion.Description description;
    private final boolean mappable;
    private final RoutedRegion unmapped;

    /** Racy but safe: its fields are final. */
    private @Nullable View view;

    /** The block as it is mapped now. This member's own has no loan. */
    private record View(OpenBlock block, BorrowedBlocks.@Nullable Loan loan, RoutedRegion region) {
        boolean isUsable() {
            return (loan == null || loan.renew()) && block.isOpen();
        }
    }

    OpenRegion(RouteTarget target, RemoteRegion.Description description, boolean mappable) {
        this.target = target;
        this.route = target.route;
        this.description = description;
        this.mappable = mappable;
        unmapped = new RoutedRegion(target, description, () -> null);
    }

    private @Nullable View view() {
        View known = view;
        return known != null && known.isUsable() ? known : mappable && route.sharesMemory ? map() : null;
    }

    private @Nullable View map() {
        MeshMemory memory = route.routes.memory;
        BorrowedBlocks.Loan loan =
                route.isSelf ? null : memory.borrowed.borrow(route, description.id(), description.byteSize());
        OpenBlock block = route.isSelf ? memory.ownBlock(description.id()) : loan == null ? null : loan.block();
        View made = block == null || !block.isOpen()
                ? null
                : new View(block, loan, new RoutedRegion(target, description, () -> block.region));
        view = made;
        return made;
    }

    @Override
    @SuppressWarnings("NullAway") // Void has no other value.
    public Request<Void> move(boolean put, MemorySegment buffer, long at) {
        View mapped = view();
        boolean direct = mapped != null && mapped.region.tryDirect(put, buffer, null, at);
        if (direct && isStillOpen(mapped.block, put)) {
            return Promise.succeeded();
        }
        Promise<Void> request = new Promise<>(route.engine);
        Completion completion = request.completion(_ -> null);
        if (direct) {
            finish(mapped.block, 0, completion);
        } else {
            submit(mapped, put, buffer, null, at, completion);
        }
        return request;
    }

    private static boolean isStillOpen(OpenBlock block, boolean stored) {
        if (stored) {
            VarHandle.fullFence();
        } else {
            VarHandle.acquireFence();
        }
        return block.isOpen();
    }

    @Override
    public void move(
            boolean put, MemorySegment buffer, @Nullable Pieces pieces, long at, @Nullable Completion completion) {
        View mapped = view();
        if (mapped != null && mapped.region.tryDirect(put, buffer, pieces, at)) {
            finish(mapped.block, 0, completion);
        } else {
            submit(mapped, put, buffer, pieces, at, completion);
        }
    }

    private void submit(
            @Nullable View mapped,
            boolean put,
            MemorySegment buffer,
            @Nullable Pieces pieces,
            long at,
            @Nullable Completion completion) {
        RoutedRegion region = mapped == null ? unmapped : mapped.region;
        Completion done = mapped == null ? completion : new Checked(mapped.block, completion);
        if (pieces == null && put) {
            region.put(buffer, at, done);
        } else if (pieces == null) {
            region.get(buffer, at, done);
        } else if (put) {
            region.put(buffer, pieces, at, done);
        } else {
            region.get(buffer, pieces, at, done);
        }
    }

    @Override
    public long atomic(
            AtomicOp op, DataType type, long at, long operand, long expected, @Nullable Completion completion) {
        View mapped = view();
        if (mapped == null) {
            return unmapped.atomic(op, type, at, operand, expected, completion);
        } else if (completion != null) {
            return mapped.region.atomic(op, type, at, operand, expected, new Checked(mapped.block, completion));
        }
        long old = mapped.region.atomic(op, type, at, operand, expected, null);
        Fault fault = mapped.block.whyUnusable();
        if (fault != null) {
            route.countFailure(description.id(), fault);
            throw target.explain(Operation.Kind.ATOMIC, fault).exception();
        }
        return old;
    }

    /** Reports an access to the mapped block. */
    private void finish(OpenBlock block, long result, @Nullable Completion completion) {
        VarHandle.fullFence();
        Fault fault = block.whyUnusable();
        if (fault != null) {
            route.countFailure(description.id(), fault);
            target.reportFailure(Operation.Kind.PUT, fault, Thread.currentThread(), completion);
        } else if (completion != null) {
            completion.succeed(result);
        }
    }

    /** The completion of an operation that may be carried out on the mapped block. */
    private final class Checked implements Completion {
        private final OpenBlock block;
        private final @Nullable Completion then;

        Checked(OpenBlock block, @Nullable Completion then) {
            this.block = block;
            this.then = then;
        }

        @Override
        public void succeed(long result) {
            finish(block, result, then);
        }

        @Override
        public void fail(Fault fault) {
            target.reportFailure(Operation.Kind.PUT, fault, Thread.currentThread(), then);
        }
    }
}
