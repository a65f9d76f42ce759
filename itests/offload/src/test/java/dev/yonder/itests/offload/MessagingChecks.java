package dev.yonder.itests.offload;

import static dev.yonder.harness.Failures.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Rank;
import dev.yonder.offload.plugins.Messaging;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** Steps for the three ranks of a running domain. */
final class MessagingChecks {
    private MessagingChecks() {}

    /** Every size goes from each kind of source to each kind of destination, with the receive first and last. */
    static void moveEveryKindOfMessage(Rank rank) {
        Messaging messaging = Messaging.of(Kept.domain(rank));
        long tag = 0;
        for (int length : new int[] {0, 1, 4097, (2 << 20) + 3}) {
            for (int way = 0; way < 4; way++, tag++) {
                MemorySegment data = Bytes.random(tag + rank.id(), length);
                MemorySegment source = way % 2 == 0
                        ? data
                        : Kept.buffer(rank, way / 2).asSlice(5, length).copyFrom(data);
                MemorySegment room = Kept.buffer(rank, way % 2).asSlice(4 << 20, length + 9L);
                Request<Void> sent =
                        rank.id() == 0 ? null : messaging.sendAsync(Kept.memberOf(rank.next()), tag, source);
                Request<Messaging.Message> received = way < 2
                        ? messaging.receiveAsync(tag, Messaging.EXACT)
                        : messaging.receiveAsync(tag, Messaging.EXACT, room);
                rank.barrier();
                (sent == null ? messaging.sendAsync(Kept.memberOf(rank.next()), tag, source) : sent).await();

                Messaging.Message message = received.await();
                assertThat(message.sender()).isEqualTo(Kept.memberOf(rank.previous()));
                assertThat(message.tag()).isEqualTo(tag);
                Bytes.assertSameBytes(
                        Bytes.random(tag + rank.previous(), length),
                        way < 2 ? message.data() : room.asSlice(0, length),
                        "message " + tag);
                assertThat(message.data().byteSize()).isEqualTo(length);
            }
        }
    }

    static void matchByMaskInOrder(Rank rank) {
        Messaging messaging = Messaging.of(Kept.domain(rank));
        long self = Kept.memberOf(rank.id());
        for (long tag : new long[] {0x11, 0x21, 0x12, 0x22}) {
            messaging.sendAsync(self, tag, Bytes.longs(tag, tag)).await();
        }
        assertThat(assertFails(
                        ErrorCode.OUT_OF_BOUNDS,
                        () -> messaging
                                .receiveAsync(
                                        0, Messaging.ANY, Kept.buffer(rank, 0).asSlice(0, 15))
                                .await()))
                .hasMessageContaining("has 16 bytes, but the receive takes 15");

        assertThat(messaging.receiveAsync(0x20, 0xf0).await().tag()).isEqualTo(0x21);
        assertThat(messaging.receiveAsync(0x02, 0x0f).await().tag()).isEqualTo(0x12);
        assertThat(messaging.receiveAsync(7, Messaging.ANY).await().tag()).isEqualTo(0x11);
        assertThat(messaging.receiveAsync(7, Messaging.ANY).await().tag()).isEqualTo(0x22);

        assertFails(
                ErrorCode.NOT_FOUND,
                () -> messaging.sendAsync(5, 0, Bytes.zeros(1)).await());
        assertFails(
                ErrorCode.LIMIT_EXCEEDED,
                () -> messaging.sendAsync(self, 0, Bytes.zeros(Messaging.MAX_INLINE_BYTES + 1)));
        assertFails(ErrorCode.INVALID_ARGUMENT, () -> messaging.receiveAsync(0, 0, Bytes.zeros(8)));
        assertFails(ErrorCode.INVALID_ARGUMENT, () -> Messaging.of(Kept.domain(rank), Kept.memberOf(rank.next())));
    }

    static void carryUnmatchedOnesThroughAnUpdate(Rank rank) {
        Messaging messaging = Messaging.of(Kept.domain(rank));
        long next = Kept.memberOf(rank.next());
        Request<Messaging.Message> posted = messaging.receiveAsync(1, Messaging.EXACT);
        Request<Void> unread =
                messaging.sendAsync(next, 2, Kept.buffer(rank, 1).asSlice(0, 8).copyFrom(Bytes.longs(22)));
        messaging.sendAsync(next, 3, Bytes.longs(33)).await();
        rank.barrier();
        Kept.worker(rank).reload("messaging");
        assertThat(List.of(posted.isDone(), unread.isDone())).containsOnly(false);
        rank.barrier();

        messaging.sendAsync(next, 1, Bytes.longs(11)).await();
        assertThat(Bytes.longAt(posted.await().data(), 0)).isEqualTo(11);
        assertThat(Bytes.longAt(messaging.receiveAsync(0, Messaging.ANY).await().data(), 0))
                .isEqualTo(22);
        assertThat(Bytes.longAt(messaging.receiveAsync(0, Messaging.ANY).await().data(), 0))
                .isEqualTo(33);
        unread.await();
    }
}
