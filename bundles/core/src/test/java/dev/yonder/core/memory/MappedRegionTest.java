package dev.yonder.core.memory;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.yonder.AtomicOp;
import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import dev.yonder.core.Mesh;
import dev.yonder.linux.FileCalls;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** Access by address must refuse whatever checked access does. */
class MappedRegionTest {
    private static final StripeLocks OWNER = new StripeLocks(_ -> false);
    private static final StripeLocks PEER = new StripeLocks(_ -> false).stampWith(1);

    private final MemorySegment seven = MemorySegment.ofArray(new long[] {7});

    @Test
    void shouldLeaveToCheckedAccessWhatItCannotVouchFor() {
        MemorySegment memory = Arena.ofAuto().allocate(16, 8);
        MappedRegion region = new MappedRegion(memory, StripeLocks.newPrivateTable());
        MemorySegment confined;
        try (Arena own = Arena.ofConfined();
                Arena shared = Arena.ofShared()) {
            confined = own.allocate(8);
            assertThat(region.tryWrite(confined, 8, 8)).isTrue();
            assertThat(CompletableFuture.supplyAsync(() -> region.tryWrite(confined, 8, 8))
                            .join())
                    .as("another thread's buffer")
                    .isFalse();
            assertThat(region.tryWrite(shared.allocate(8), 0, 8)).isFalse();
            assertThat(new MappedRegion(shared.allocate(8), region.lockTable()).tryWrite(seven, 0, 8))
                    .isFalse();
        }
        assertThat(region.tryWrite(confined, 0, 8)).as("a closed buffer").isFalse();
        assertThat(region.tryWrite(seven, 9, 8)).isFalse();
        assertThat(region.tryWrite(seven, -1, 8)).isFalse();
        assertThat(region.tryWrite(seven, 0, 9)).isFalse();
        assertThat(region.tryRead(seven.asReadOnly(), 0, 8)).isFalse();
        assertThat(new MappedRegion(memory.asReadOnly(), region.lockTable()).tryWrite(seven, 0, 8))
                .isFalse();
        assertThat(memory.toArray(JAVA_BYTE)).containsOnly(0);
        assertThat(seven.get(JAVA_LONG, 0)).isEqualTo(7);
    }

    @Test
    void shouldNotTakeClosedMemoryForTheBlockThatHasItsAddresses() throws IOException {
        try (Arena arena = Arena.ofShared()) {
            MemorySegment body = MemfdBlock.create(arena, OWNER, 0, 8).body();
            MemorySegment closed;
            try (Arena earlier = Arena.ofShared()) {
                closed = body.reinterpret(earlier, null);
                assertThat(Raw.hold(closed)).isNotNull();
            }
            assertThatIllegalStateException()
                    .isThrownBy(() -> Elements.reduce(DataType.INT64, ReduceOp.SUM, seven, 0, closed, 0, 8));
            assertThat(body.get(JAVA_LONG, 0)).isZero();
        }
    }

    @Test
    void shouldFailAndHarmNothingOnceItsMappingIsClosed() throws IOException {
        try (Arena arena = Arena.ofShared()) {
            MemfdBlock block = MemfdBlock.create(arena, OWNER, 1, 8);
            MappedRegion own = (MappedRegion) block.region(0, block.body());
            MappedRegion mapped;
            try (Arena peers = Arena.ofShared()) {
                MemfdBlock copy = MemfdBlock.map(block.name(), descriptorOf(block), peers, PEER);
                mapped = (MappedRegion) copy.region(0, copy.body());
                assertThat(mapped.tryWrite(MemorySegment.ofArray(new long[] {5}), 0, 8))
                        .isTrue();
                PEER.lock(mapped, 0);
                assertThat(OWNER.tryLock(own, 0)).isFalse();
            }
            assertThatIllegalStateException()
                    .isThrownBy(() -> mapped.atomicAndUnlock(DataType.INT64, AtomicOp.ADD, 0, 1, 0));
            PEER.lock(mapped, 0);
            assertThatIllegalStateException()
                    .isThrownBy(
                            () -> mapped.accumulateAndUnlock(DataType.INT64, ReduceOp.SUM, 0, 8, seven, 0, null, 0));
            assertThat(mapped.tryWrite(seven, 0, 8)).isFalse();
            assertThat(mapped.tryRead(seven, 0, 8)).isFalse();

            assertThat(seven.get(JAVA_LONG, 0)).isEqualTo(7);
            assertThat(own.memory().get(JAVA_LONG, 0)).isEqualTo(5);
            assertThat(OWNER.tryLock(own, 0))
                    .as("the stripe that the peer held")
                    .isTrue();
        }
    }

    private static int descriptorOf(MemfdBlock block) {
        int[] copy = {-1};
        OfferedBlocks.handOver(block.name().token(), new Mesh.Handover() {
            @Override
            public void give(int descriptor, long stamp) {
                copy[0] = new FileCalls().duplicate(descriptor);
            }

            @Override
            public void refuse() {}
        });
        return copy[0];
    }
}
