package dev.yonder.core.rdma;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.AtomicOp;
import dev.yonder.DataType;
import dev.yonder.ErrorCode;
import dev.yonder.core.Fault;
import dev.yonder.core.link.GuardedLink;
import dev.yonder.core.member.PeerTable;
import dev.yonder.core.memory.Adapter;
import dev.yonder.core.memory.RegisteredBlock;
import dev.yonder.core.memory.RegisteredMemory;
import dev.yonder.spi.transport.RdmaDevice;
import dev.yonder.spi.transport.RdmaDevice.Registration;
import dev.yonder.spi.transport.TransferQueue;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Applies NIC atomics to memory that is mapped here, through this rank's own adapter: its own, a neighbour's on the same
 * adapter, and those that come by the stream. The CPU may not, since the adapter's atomics need not exclude it. The caller holds the progress lock.
 */
public final class NicAtomics {
    private static final int RESULTS = 64;

    private final PeerTable peers;
    private final RegisteredMemory memory;
    private final List<Loop> loops = new ArrayList<>();

    /** One caller's atomic, reused once its outcome has been taken. */
    public static final class Call {
        public long old;

        public @Nullable Fault fault;

        private @Nullable RegisteredBlock block;
        private boolean started;

        public boolean isStarted() {
            return started;
        }

        /** Returns true, once, when {@link #old} or {@link #fault} is there. */
        public boolean takeOutcome() {
            boolean over = started && block == null;
            started &= !over;
            return over;
        }

        private void end(long result, @Nullable Fault failure) {
            old = result;
            fault = failure;
            if (block != null) {
                block.release();
                block = null;
            }
        }
    }

    private static final class Loop {
        final Adapter adapter;
        final GuardedLink link;
        final TransferQueue queue;
        final MemorySegment results = Arena.ofAuto().allocate(JAVA_LONG, RESULTS);
        final Registration registration;
        final Deque<Call> calls = new ArrayDeque<>();
        long retired;

        Loop(Adapter adapter, GuardedLink link) throws IOException {
            this.adapter = adapter;
            this.link = link;
            try {
                queue = link.openTransfers();
                Registration made = adapter.register(results, RdmaDevice.Access.NONE);
                if (made == null) {
                    throw new IOException(adapter.lastRefusal());
                }
                registration = made;
            } catch (IOException e) {
                link.close();
                throw e;
            }
        }

        int retire() {
            int count = 0;
            for (long completed = queue.completed(); retired < completed; retired++, count++) {
                calls.remove().end(results.getAtIndex(JAVA_LONG, retired % RESULTS), null);
            }
            return count;
        }
    }

    public NicAtomics(PeerTable peers, RegisteredMemory memory) {
        this.peers = peers;
        this.memory = memory;
        memory.onClosing(adapter -> List.copyOf(loops).stream()
                .filter(loop -> loop.adapter == adapter)
                .forEach(loop -> close(loop, "its transport was stopped")));
    }

    public boolean reaches(@Nullable RegisteredBlock block) {
        return block != null && memory.atomicsAdapter(block) != null;
    }

    /** Starts an {@code ADD} or {@code COMPARE_AND_SWAP} on a checked offset, unless there is no room yet. */
    public void start(Call call, RegisteredBlock block, AtomicOp op, long offset, long operand, long expected) {
        Adapter adapter = memory.atomicsAdapter(block);
        if (adapter == null) {
            refuse(call, ErrorCode.BACKEND_GONE, "has no RDMA transport left for this window's NIC atomics");
            return;
        }
        try {
            Loop loop = loopOf(adapter);
            if (loop == null || loop.calls.size() == RESULTS || loop.queue.room() == 0) {
                return;
            }
            long result = loop.results.address() + (loop.retired + loop.calls.size()) % RESULTS * Long.BYTES;
            long key = Objects.requireNonNull(block.on(adapter)).key();
            if (op == AtomicOp.ADD) {
                loop.queue.fetchAndAdd(loop.registration, result, key, block.address() + offset, operand);
            } else {
                loop.queue.compareAndSwap(loop.registration, result, key, block.address() + offset, expected, operand);
            }
            block.hold();
            call.block = block;
            call.started = true;
            loop.calls.add(call);
        } catch (IOException e) {
            refuse(call, ErrorCode.DEVICE_FAILED, "cannot reach its own RDMA device: " + e.getMessage());
        }
    }

    private void refuse(Call call, ErrorCode code, String why) {
        call.started = true;
        call.end(0, new Fault(code, peers.ownName() + " " + why));
    }

    /** Returns null while its link is being made. */
    private @Nullable Loop loopOf(Adapter adapter) throws IOException {
        for (int i = 0; i < loops.size(); i++) {
            if (loops.get(i).adapter == adapter) {
                return loops.get(i);
            }
        }
        GuardedLink link = GuardedLink.loopback(adapter);
        if (link == null) {
            return null;
        }
        loops.add(new Loop(adapter, link));
        return loops.getLast();
    }

    /** Does its part of a progress cycle. */
    public int work() {
        int work = 0;
        for (int i = loops.size() - 1; i >= 0; i--) {
            Loop loop = loops.get(i);
            try {
                loop.queue.advance();
                work += loop.retire();
            } catch (IOException e) {
                close(loop, String.valueOf(e.getMessage()));
                work++;
            }
        }
        return work;
    }

    private void close(Loop loop, String why) {
        loops.remove(loop);
        loop.link.close();
        loop.retire();
        Fault fault = new Fault(
                ErrorCode.OUTCOME_UNKNOWN, peers.ownName() + " lost its RDMA device under a NIC atomic: " + why);
        loop.calls.forEach(call -> call.end(0, fault));
        Adapter.release(loop.registration);
    }

    public static boolean allows(AtomicOp op, DataType type) {
        return (op == AtomicOp.ADD || op == AtomicOp.COMPARE_AND_SWAP)
                && (type == DataType.INT64 || type == DataType.UINT64);
    }
}
