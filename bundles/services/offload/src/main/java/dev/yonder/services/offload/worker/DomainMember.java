package dev.yonder.services.offload.worker;

import dev.yonder.AtomicOp;
import dev.yonder.DataType;
import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Promise;
import dev.yonder.core.Region;
import dev.yonder.core.RemoteRegion;
import dev.yonder.core.SharedBlock;
import dev.yonder.core.Target;
import dev.yonder.services.offload.protocol.Layout;
import dev.yonder.services.offload.protocol.Participant;
import dev.yonder.services.offload.protocol.WorkerProtocol;
import dev.yonder.spi.offload.HostBuffer;
import dev.yonder.spi.offload.Member;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A member of a domain and its host's buffers, as this worker reaches them. It connects on first use. Thread-safe. */
final class DomainMember implements Member {
    private final CommandInbox inbox;
    private final Layout.MemberInfo info;
    private final LostTransfers lost = new LostTransfers();
    private volatile @Nullable Host host;

    private record Host(Target target, List<HostBuffer> buffers) {}

    private record RemoteBuffer(int index, long address, long byteSize, RemoteRegion region) implements HostBuffer {
        @Override
        public void put(MemorySegment source, long offset) {
            region.put(source, offset, null);
        }

        @Override
        public void get(MemorySegment destination, long offset) {
            region.get(destination, offset, null);
        }

        @Override
        public long fetchAndAdd(long offset, long operand) {
            return region.atomic(AtomicOp.ADD, DataType.INT64, offset, operand, 0, null);
        }

        @Override
        public long compareAndSwap(long offset, long expected, long value) {
            return region.atomic(AtomicOp.COMPARE_AND_SWAP, DataType.INT64, offset, value, expected, null);
        }
    }

    DomainMember(CommandInbox inbox, Layout.MemberInfo info) {
        this.inbox = inbox;
        this.info = info;
    }

    Promise<byte[]> call(byte[] message) {
        return inbox.mesh.target(info.serial()).call(WorkerProtocol.COMMANDS_PORT, message);
    }

    @Override
    public long id() {
        return info.entry().id();
    }

    @Override
    public List<HostBuffer> buffers() {
        Host known = host;
        return (known == null ? connect() : known).buffers;
    }

    private synchronized Host connect() {
        Host known = host;
        if (known == null) {
            Target target = inbox.mesh.target(info.host()).reportingTo(lost, ErrorCode.NOT_FOUND);
            IntStream indexes = IntStream.range(0, info.buffers().size());
            known = new Host(
                    target,
                    indexes.mapToObj(index -> remoteBuffer(target, index)).toList());
            host = known;
        }
        return known;
    }

    private HostBuffer remoteBuffer(Target target, int index) {
        Participant.Buffer buffer = info.buffers().get(index);
        long id = Participant.Buffer.regionId(index);
        String label = "buffer " + index + " of " + this;
        var description = new RemoteRegion.Description(id, 0, buffer.byteSize(), buffer.readOnly(), label);
        RemoteRegion region = target.region(description, mapperOf(buffer));
        return new RemoteBuffer(index, buffer.address(), buffer.byteSize(), region);
    }

    /** Until a buffer is mapped, it is reached through the transport. */
    private Supplier<@Nullable Region> mapperOf(Participant.Buffer buffer) {
        if (buffer.block() == null) {
            return () -> null;
        }
        Supplier<@Nullable SharedBlock> mapped =
                inbox.mesh.memory().mapBlockLater(info.host(), buffer.block(), inbox.mappings);
        return () -> {
            SharedBlock block = mapped.get();
            if (block == null) {
                return null;
            }
            // A neighbour may die while it holds a stripe lock. That lock is taken over only if the neighbour is
            // watched.
            inbox.layout.workers().stream()
                    .map(Layout.MemberInfo::serial)
                    .filter(inbox.mesh.members()::isNeighbour)
                    .forEach(inbox.mesh::target);
            return block.region(0, block.body());
        };
    }

    @Override
    public HostBuffer buffer(int index) {
        if (index < 0 || index >= info.buffers().size()) {
            throw new YonderException(
                    ErrorCode.NOT_FOUND,
                    this + " has " + info.buffers().size() + " buffers, so none with the index " + index);
        }
        return buffers().get(index);
    }

    @Override
    public HostBuffer bufferAt(long address) {
        return buffers().stream()
                .filter(buffer -> address >= buffer.address() && address - buffer.address() < buffer.byteSize())
                .findFirst()
                .orElseThrow(() -> new YonderException(
                        ErrorCode.NOT_FOUND, this + " has no buffer at the address 0x" + Long.toHexString(address)));
    }

    @Override
    public void flush() {
        Host known = host;
        if (known != null) {
            known.target.flush();
            lost.check();
        }
    }

    @Override
    public String toString() {
        return "member " + id();
    }
}
