package dev.yonder.services.dpu;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.dpu.Direction;
import dev.yonder.dpu.Dpu;
import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuException;
import dev.yonder.dpu.DpuFifo;
import dev.yonder.dpu.DpuMemory;
import dev.yonder.dpu.DpuProgram;
import dev.yonder.dpu.DpuSymbol;
import dev.yonder.dpu.TransferFlag;
import dev.yonder.spi.dpu.Transfer;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;

/**
 * The host's end of a FIFO. It implements the protocol of UPMEM's runtime with parallel WRAM transfers, on any backend. The
 * header has 64-bit counts of the elements read and written, and each side writes only its own count.
 */
final class HostFifo implements DpuFifo {
    private static final long READ_COUNT = 0;
    private static final long WRITE_COUNT = 8;
    private static final long CAPACITY_LOG2 = 24;
    private static final long ELEMENT_SIZE = 28;
    private static final int HEADER_BYTES = 32;
    private static final int MAX_CAPACITY_LOG2 = 10;

    private final AbstractGroup linkedGroup;
    private final DpuProgram program;
    private final Direction direction;
    private final DpuSymbol header;
    private final DpuSymbol data;
    private final int capacity;
    private final int elementSize;
    private final Map<Integer, Integer> lastSizes = new ConcurrentHashMap<>();
    private volatile Retries retries = new Retries(1000, 10_000);

    private record Retries(int count, long pauseNs) {}

    HostFifo(AbstractGroup linkedGroup, Direction direction, String name) {
        this.linkedGroup = linkedGroup;
        this.direction = direction;
        program = linkedGroup.program();
        header = program.symbol(name);
        data = program.symbol("__" + name + "_data");
        if (header.memory() != DpuMemory.WRAM || data.memory() != DpuMemory.WRAM || header.byteSize() < HEADER_BYTES) {
            throw error(DpuError.INVALID_WRAM_ACCESS, linkedGroup.dpuIndex(), "it is not a FIFO");
        }
        MemorySegment fields = MemorySegment.ofArray(new long[HEADER_BYTES / Long.BYTES]);
        AbstractGroup.Part first = linkedGroup.parts().getFirst();
        Map<Integer, MemorySegment> one = Map.of(first.dpus().getFirst().index(), fields);
        linkedGroup.allocation.perform(List.of(
                RankJob.of(first.queue(), true, () -> move(Direction.FROM_DPU, first.queue().rank, header, 0, one))));
        int log2 = fields.get(JAVA_INT, CAPACITY_LOG2);
        capacity = 1 << log2;
        elementSize = fields.get(JAVA_INT, ELEMENT_SIZE);
        boolean validSizes = log2 >= 0 && log2 <= MAX_CAPACITY_LOG2 && elementSize > 0 && elementSize % 8 == 0;
        if (!validSizes || ringBytes() > data.byteSize()) {
            throw error(DpuError.INVALID_WRAM_ACCESS, linkedGroup.dpuIndex(), "it is not a FIFO");
        }
    }

    private DpuException error(DpuError error, int dpu, String detail) {
        return new DpuException(error, detail, dpu, header.name());
    }

    /** Returns the FIFO, or throws unless it was linked to the program that the group has now. */
    static HostFifo of(DpuFifo fifo, AbstractGroup group) {
        if (!(fifo instanceof HostFifo hostFifo) || !hostFifo.linkedGroup.allocation.equals(group.allocation)) {
            throw new DpuException(DpuError.INVALID_DPU_SET, "the FIFO was linked on another set");
        }
        if (!hostFifo.program.equals(group.program())) {
            throw hostFifo.error(
                    DpuError.DIFFERENT_DPU_PROGRAMS, group.dpuIndex(), "the FIFO was linked to another program");
        }
        return hostFifo;
    }

    @Override
    public Direction direction() {
        return direction;
    }

    @Override
    public int capacity() {
        return capacity;
    }

    @Override
    public int elementSize() {
        return elementSize;
    }

    private long ringBytes() {
        return (long) capacity * elementSize;
    }

    @Override
    public void setRetries(int count, Duration pause) {
        if (count < 0 || pause.isNegative()) {
            throw new YonderException(
                    ErrorCode.INVALID_ARGUMENT, "cannot retry " + count + " times, " + pause + " apart");
        }
        retries = new Retries(count, TimeUnit.NANOSECONDS.convert(pause));
    }

    @Override
    public int size(Dpu dpu) {
        if (direction != Direction.FROM_DPU) {
            throw new YonderException(ErrorCode.INVALID_ARGUMENT, header.name() + " was linked as an input FIFO");
        }
        if (!(dpu instanceof SingleDpu own) || !own.allocation.equals(linkedGroup.allocation)) {
            throw new DpuException(DpuError.INVALID_DPU_SET, "the FIFO was linked on another set");
        }
        return lastSizes.getOrDefault(dpu.index(), 0);
    }

    @Override
    public List<MemorySegment> elements(Dpu dpu, MemorySegment buffer) {
        int size = size(dpu);
        if (buffer.byteSize() < (long) size * elementSize) {
            String detail = "%d bytes cannot hold %d elements of %d".formatted(buffer.byteSize(), size, elementSize);
            throw error(DpuError.INVALID_BUFFER_SIZE, dpu.index(), detail);
        }
        return IntStream.range(0, size)
                .mapToObj(i -> buffer.asSlice((long) i * elementSize, elementSize))
                .toList();
    }

    Request<Void> push(AbstractGroup group, List<TransferFlag> flags, boolean async) {
        HostBuffers buffers = new HostBuffers(group.allocation, direction, async);
        boolean input = direction == Direction.TO_DPU;
        Map<Integer, MemorySegment> taken =
                group.takePrepared(this, buffers, input ? elementSize : ringBytes(), header.name(), flags);
        BiConsumer<Integer, Map<Integer, MemorySegment>> move = input ? this::append : this::takeAll;
        return buffers.send(group.<MemorySegment>jobs(
                true, dpu -> taken.get(dpu.index()), (rank, own) -> buffers.use(() -> move.accept(rank, own))));
    }

    private record Counts(long read, long written) {}

    private void append(int rank, Map<Integer, MemorySegment> unsent) {
        Retries policy = retries;
        for (int retry = 0; ; retry++) {
            Map<Long, Map<Integer, MemorySegment>> bySlot = new HashMap<>();
            Map<Integer, MemorySegment> newCounts = new HashMap<>();
            readCounts(rank, unsent.keySet()).forEach((dpu, counts) -> {
                if (counts.written - counts.read < capacity) {
                    bySlot.computeIfAbsent(slotOffset(counts.written), _ -> new HashMap<>())
                            .put(dpu, unsent.remove(dpu));
                    newCounts.put(dpu, MemorySegment.ofArray(new long[] {counts.written + 1}));
                }
            });
            bySlot.forEach((offset, elements) -> move(Direction.TO_DPU, rank, data, offset, elements));
            move(Direction.TO_DPU, rank, header, WRITE_COUNT, newCounts);
            if (unsent.isEmpty()) {
                return;
            }
            if (retry == policy.count) {
                String detail = "it stayed full through %d retries; the rank's DPUs other than %s got their element"
                        .formatted(retry, unsent.keySet());
                throw error(DpuError.WRAM_FIFO_FULL, unsent.keySet().iterator().next(), detail);
            }
            pause(policy.pauseNs);
        }
    }

    private void pause(long pauseNs) {
        long startNs = System.nanoTime();
        for (long leftNs = pauseNs; leftNs > 0; leftNs = pauseNs - (System.nanoTime() - startNs)) {
            linkedGroup.allocation.checkOpen();
            LockSupport.parkNanos(Math.min(leftNs, 10_000_000));
        }
    }

    private void takeAll(int rank, Map<Integer, MemorySegment> destinations) {
        Map<Integer, Counts> counts = readCounts(rank, destinations.keySet());
        Map<Integer, MemorySegment> rings = new HashMap<>();
        counts.forEach((dpu, own) -> {
            if (own.written != own.read) {
                rings.put(dpu, MemorySegment.ofArray(new byte[(int) ringBytes()]));
            }
        });
        move(Direction.FROM_DPU, rank, data, 0, rings);
        Map<Integer, MemorySegment> newCounts = new HashMap<>();
        counts.forEach((dpu, own) -> {
            int size = (int) (own.written - own.read);
            MemorySegment ring = rings.get(dpu);
            if (ring != null) {
                MemorySegment destination = Objects.requireNonNull(destinations.get(dpu));
                for (int i = 0; i < size; i++) {
                    MemorySegment.copy(
                            ring, slotOffset(own.read + i), destination, (long) i * elementSize, elementSize);
                }
                newCounts.put(dpu, MemorySegment.ofArray(new long[] {own.written}));
            }
            lastSizes.put(dpu, size);
        });
        move(Direction.TO_DPU, rank, header, READ_COUNT, newCounts);
    }

    private long slotOffset(long count) {
        return (count & (capacity - 1)) * elementSize;
    }

    private Map<Integer, Counts> readCounts(int rank, Set<Integer> dpus) {
        Map<Integer, MemorySegment> raw = new HashMap<>();
        dpus.forEach(dpu -> raw.put(dpu, MemorySegment.ofArray(new long[2])));
        move(Direction.FROM_DPU, rank, header, READ_COUNT, raw);
        Map<Integer, Counts> all = new HashMap<>();
        raw.forEach((dpu, fields) -> {
            Counts counts = new Counts(fields.get(JAVA_LONG, READ_COUNT), fields.get(JAVA_LONG, WRITE_COUNT));
            if (Long.compareUnsigned(counts.written - counts.read, capacity) > 0) {
                throw error(DpuError.CORRUPTED_MEMORY, dpu, "a FIFO of " + capacity + " cannot have " + counts);
            }
            all.put(dpu, counts);
        });
        return all;
    }

    /** Transfers one buffer for each DPU. All have the same size. */
    private void move(Direction way, int rank, DpuSymbol symbol, long offset, Map<Integer, MemorySegment> buffers) {
        if (!buffers.isEmpty()) {
            Map<Integer, List<MemorySegment>> blocks = new HashMap<>();
            buffers.forEach((dpu, buffer) -> blocks.put(dpu, List.of(buffer)));
            long length = buffers.values().iterator().next().byteSize();
            Transfer transfer =
                    new Transfer(Transfer.Kind.FIFO, way, symbol, offset, length, rank, blocks, true, false);
            linkedGroup.allocation.runDriver(driver -> driver.transfer(linkedGroup.allocation.device, transfer));
        }
    }
}
