package dev.yonder.itests.handles;

import static dev.yonder.ErrorCode.CLOSED;
import static dev.yonder.ErrorCode.NOT_FOUND;
import static dev.yonder.ErrorCode.OUT_OF_BOUNDS;
import static dev.yonder.ErrorCode.UNSUPPORTED;
import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Bytes.longAt;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.harness.Bytes.random;
import static dev.yonder.harness.Bytes.zeros;
import static dev.yonder.harness.Failures.assertFails;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.yonder.DataType;
import dev.yonder.Yonder;
import dev.yonder.handle.CollectiveHandle;
import dev.yonder.handle.Distribution;
import dev.yonder.handle.GetChannel;
import dev.yonder.handle.Handle;
import dev.yonder.handle.PutChannel;
import dev.yonder.handle.Registration;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Scenario;
import dev.yonder.harness.Signals;
import dev.yonder.harness.Task;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;

class ChannelTest {
    @Scenario
    void shouldFreeTheSourceOnALocalFlushAndShowTheDataOnAFlush(Rank rank) {
        int chunk = 200_000;
        MemorySegment data = random(1, 8L * chunk);
        MemorySegment memory = zeros(data.byteSize());
        try (Registration mine = Registration.over(rank.yonder(), memory);
                Arena arena = rank.yonder().newArena()) {
            Handle next = Handles.ofNext(rank, mine);
            try (PutChannel out = next.openPutChannel();
                    GetChannel in = next.openGetChannel()) {
                MemorySegment reused = arena.allocate(chunk);
                for (long at = 0; at < data.byteSize(); at += chunk) {
                    out.put(reused.copyFrom(data.asSlice(at, chunk)), at);
                    out.flushLocal();
                }
                reused.fill((byte) 0);
                out.flush();
                Signals.raise(rank, "flushed-to-" + rank.next());
                Signals.await(rank, "flushed-to-" + rank.id());
                assertSameBytes(data, memory, "the owner's memory");

                MemorySegment back = zeros(data.byteSize());
                for (long at = 0; at < data.byteSize(); at += chunk) {
                    in.get(back.asSlice(at, chunk), at);
                }
                in.flushLocal();
                assertSameBytes(data, back, "what was read back");
            }
            rank.barrier();
        }
    }

    @Scenario
    void shouldCompleteTransfersWhenAChannelIsRemoved(Rank rank) {
        int count = 3000;
        try (CollectiveHandle array =
                CollectiveHandle.allocate(rank.communicator(), Distribution.block(3, 3L * count), Long.BYTES)) {
            Handle part = array.part(rank.next()).as(DataType.INT64);
            PutChannel out = part.openPutChannel();
            for (int i = 0; i < count; i++) {
                out.put(longs(i + 1), i);
            }
            assertFails(OUT_OF_BOUNDS, () -> out.put(longs(1), count));
            out.close();
            out.close();
            assertFails(CLOSED, () -> out.put(longs(0), 0));
            assertFails(CLOSED, out::flush);
            assertFails(UNSUPPORTED, part.withTag(1)::openGetChannel);
            rank.barrier();
            for (int i = 0; i < count; i++) {
                assertEquals(i + 1, longAt(array.memory(), 8L * i));
            }
        }
    }

    @Scenario
    void shouldReportALossToEveryFlushAndTheCloseOfItsOwnChannel(Rank rank) {
        try (Registration kept = Registration.over(rank.yonder(), longs(0))) {
            Registration gone = Registration.over(rank.yonder(), longs(0));
            gone.close();
            List<Handle> keptBy = Handles.exchange(rank, kept);
            List<Handle> goneFrom = Handles.exchange(rank, gone);
            for (int owner : new int[] {rank.next(), rank.id()}) {
                try (PutChannel sound = keptBy.get(owner).openPutChannel()) {
                    PutChannel losing = goneFrom.get(owner).openPutChannel();
                    losing.put(longs(1), 0);
                    sound.put(longs(1), 0);
                    sound.flush();
                    Task.start(() -> assertFails(NOT_FOUND, losing::flush)).join();
                    assertFails(NOT_FOUND, losing::flush);
                    assertFails(NOT_FOUND, losing::flushLocal);
                    assertFails(NOT_FOUND, losing::close);
                }
            }
            rank.barrier();
        }
    }

    @Scenario
    void shouldReportTheLossOfAChannelThatItsLeaseCloses(Rank rank) {
        Registration gone = Registration.over(rank.yonder(), longs(0));
        gone.close();
        byte[] name = Handles.exchange(rank, gone).get(rank.next()).toBytes();
        Yonder lease = rank.newLease();
        Handle.fromBytes(lease, name).openPutChannel().put(longs(1), 0);
        assertFails(NOT_FOUND, lease::close);
    }
}
