package dev.yonder.itests.dpu;

import static dev.yonder.itests.dpu.Rig.read;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.yonder.dpu.Direction;
import dev.yonder.dpu.Dpu;
import dev.yonder.dpu.DpuGroup;
import dev.yonder.dpu.ScatterFlag;
import java.io.ByteArrayOutputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;

/** Makes random transfers on the probe's {@code input}, and keeps a model of what each DPU must have. */
final class RandomTransfers {
    private final Rig rig;
    private final Random random;
    private final byte[][] model = new byte[12][Probe.INPUT_BYTES];

    // Of the transfer that is being made.
    private Arena arena;
    private boolean onHeap;
    private DpuGroup group;
    private int offset;
    private int length;

    RandomTransfers(Rig rig, long seed) {
        this.rig = rig;
        random = new Random(seed);
    }

    void run(int transfers) {
        for (int i = 0; i < transfers; i++) {
            int kind = random.nextInt(4);
            onHeap = kind == 0;
            group = List.of(rig.set, rig.dpuRank(random.nextInt(2)), rig.dpu(random.nextInt(12)))
                    .get(random.nextInt(3));
            // Some are longer than a piece that a backend stages.
            length = 8 * random.nextInt(1, random.nextInt(8) == 0 ? 80_000 : 300);
            offset = 8 * random.nextInt(500);
            try (Arena made = kind == 1
                    ? Arena.ofShared()
                    : kind == 2 ? Arena.ofConfined() : rig.rank.yonder().newArena()) {
                arena = made;
                Direction direction = random.nextInt(3) == 0 ? Direction.FROM_DPU : Direction.TO_DPU;
                switch (random.nextInt(3)) {
                    case 0 -> copy(direction);
                    case 1 -> push(direction);
                    default -> scatter(direction);
                }
            }
        }
        for (Dpu dpu : rig.set.dpus()) {
            assertArrayEquals(model[dpu.index()], read(dpu, "input", 0, Probe.INPUT_BYTES), dpu::toString);
        }
    }

    private MemorySegment buffer(int size) {
        byte[] bytes = Rig.random(random.nextLong(), size + 1);
        // The host's buffers need no alignment.
        return (onHeap ? MemorySegment.ofArray(bytes) : arena.allocateFrom(JAVA_BYTE, bytes)).asSlice(1);
    }

    private void copy(Direction direction) {
        MemorySegment buffer = buffer(length);
        int form = random.nextInt(3);
        if (direction == Direction.FROM_DPU) {
            Dpu dpu = group.dpus().getLast();
            dpu.copyFromAsync("input", offset, buffer).await();
            account(direction, dpu, List.of(buffer));
            return;
        }
        switch (form) {
            case 0 -> group.copyTo("input", offset, buffer);
            case 1 -> group.broadcast("input", offset, buffer);
            default -> group.broadcastAsync("input", offset, buffer).await();
        }
        group.dpus().forEach(dpu -> account(direction, dpu, List.of(buffer)));
    }

    private void push(Direction direction) {
        Map<Dpu, MemorySegment> buffers = new HashMap<>();
        group.dpus().stream()
                .filter(_ -> random.nextInt(4) > 0)
                .forEach(dpu -> buffers.put(dpu, buffer(length + random.nextInt(9))));
        buffers.forEach(Dpu::prepare);
        if (random.nextBoolean()) {
            group.push(direction, "input", offset, length);
        } else {
            group.pushAsync(direction, "input", offset, length).await();
        }
        buffers.forEach((dpu, buffer) -> account(direction, dpu, List.of(buffer)));
    }

    private void scatter(Direction direction) {
        boolean exact = random.nextBoolean();
        Map<Dpu, List<MemorySegment>> blocks = new HashMap<>();
        for (Dpu dpu : group.dpus()) {
            int total = exact ? length : random.nextInt(length + 20);
            int cut = random.nextInt(total + 1);
            blocks.put(dpu, List.of(buffer(cut), buffer(0), buffer(total - cut)));
        }
        ScatterFlag[] flags = exact ? new ScatterFlag[0] : ScatterFlag.values();
        if (random.nextBoolean()) {
            group.scatterGather(direction, "input", offset, length, blocks::get, flags);
        } else {
            group.scatterGatherAsync(direction, "input", offset, length, blocks::get, flags)
                    .await();
        }
        blocks.forEach((dpu, own) -> account(direction, dpu, own));
    }

    private void account(Direction direction, Dpu dpu, List<MemorySegment> blocks) {
        ByteArrayOutputStream joined = new ByteArrayOutputStream();
        blocks.forEach(block -> joined.writeBytes(block.toArray(JAVA_BYTE)));
        byte[] padded = Arrays.copyOf(joined.toByteArray(), length);
        int present = Math.min(joined.size(), length);
        if (direction == Direction.TO_DPU) {
            System.arraycopy(padded, 0, model[dpu.index()], offset, length);
        } else {
            assertEquals(
                    -1,
                    Arrays.mismatch(padded, 0, present, model[dpu.index()], offset, offset + present),
                    dpu::toString);
        }
    }
}
