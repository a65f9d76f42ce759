package dev.yonder.services.offload.worker;

import dev.yonder.AtomicOp;
import dev.yonder.DataType;
import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Region;
import dev.yonder.core.SharedBlock;
import dev.yonder.core.Promise;
import dev.yonder.core.RemoteRegion;
import dev.yonder.core.Target;
import dev.yonder.services.offload.circle.Circle;
import dev.yonder.services.offload.circle.Envelope;
import dev.yonder.services.offload.circle.Layout;
import dev.yonder.spi.offload.HostBuffer;
import dev.yonder.spi.offload.Member;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The way from this worker to a member, and to its host's buffers. Thread-safe. */
final class DomainMember implements Member {
    private final Circle.Seated circle;
    private final Layout.Seat seat;
    private final Arena mappings;
    private final LostTransfers lost = new LostTransfers();
    private volatile @Nullable Host host;

    private record Host(Target route, List<HostBuffer> buffers) {}

    private record Reached(int index, long address, long byteSize, RemoteRegion region) implements HostBuffer {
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

    DomainMember(Circle.Seated circle, Layout.Seat seat, Arena mappings) {
        this.circle = circle;
        this.seat = seat;
        this.mappings = mappings;
    }

    Promise<byte[]> call(byte[] message) {
        return circle.messenger().call(seat.number(), Envelope.COMMANDS, message);
    }

    @Override
    public long id() {
        return seat.entry().id();
    }

    @Override
    public List<HostBuffer> buffers() {
        Host known = host;
        return (known == null ? connect() : known).buffers;
    }

    private synchronized Host connect() {
        Host known = host;
        if (known == null) {
            Target route = circle.routes().target(seat.host()).reportingTo(lost);
            known = new Host(
                    route,
                    IntStream.range(0, seat.buffers().size())
                            .mapToObj(index -> reach(route, index))
                            .toList());
            host = known;
        }
        return known;
    }

    /** A buffer's region has its index, counted from 1, as its id. */
    private HostBuffer reach(Target route, int index) {
        Layout.Buffer buffer = seat.buffers().get(index);
        RemoteRegion.Description description = new RemoteRegion.Description(
                index + 1L, 0, buffer.byteSize(), buffer.readOnly(), "buffer " + index + " of " + this);
        return new Reached(
                index, buffer.address(), buffer.byteSize(), new RemoteRegion(route, description, () -> map(buffer)));
    }

    private @Nullable Region map(Layout.Buffer buffer) {
        try {
            if (buffer.block() == null) {
                return null;
            }
            // Any of them may die with one of its locks, which can be taken over only if that is noticed.
            circle.layout().members().stream()
                    .map(Layout.Seat::number)
                    .filter(circle.roster()::isNeighbour)
                    .forEach(circle.routes()::target);
            SharedBlock block =
                    SharedBlock.map(buffer.block(), mappings, circle.routes().guards());
            return new Region(block.body(), block.guard(0));
        } catch (IOException _) {
            // Messages serve instead.
            return null;
        }
    }

    @Override
    public HostBuffer buffer(int index) {
        if (index < 0 || index >= seat.buffers().size()) {
            throw new YonderException(
                    ErrorCode.NOT_FOUND,
                    this + " has " + seat.buffers().size() + " buffers, so none with the index " + index);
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
            known.route.flush();
            lost.check();
        }
    }

    @Override
    public String toString() {
        return "member " + id();
    }
}
