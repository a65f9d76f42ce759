package dev.yonder.core.rdma;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.core.Mesh;
import dev.yonder.core.member.PeerEntry;
import dev.yonder.core.rdma.WriteCounts.Write;
import dev.yonder.core.ring.Operation;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.Test;

class WriteCountsTest {
    private final WriteCounts counts = new WriteCounts(PeerEntry.outsider(
            new Mesh.Location(new UUID(0, 1), 0, 0, new InetSocketAddress(InetAddress.getLoopbackAddress(), 1))));

    private static Operation sentPut(long length) {
        Operation put = new Operation();
        put.length = length;
        put.advance(length);
        put.takeBack();
        return put;
    }

    @Test
    void shouldCountFromWhereEachLinkBegan() {
        Operation first = sentPut(30);
        Operation second = sentPut(8);
        counts.onPeersCount(100);
        counts.onLinkClosed(7, List.of(new Write(4, first, 10), new Write(5, first, 20), new Write(6, second, 0)));

        counts.onPeersCount(105);

        assertThat(List.of(first.done, second.done)).containsExactly(20L, 0L);

        Operation third = sentPut(8);
        counts.onLinkClosed(2, List.of(new Write(0, third, 0)));
        counts.onPeersCount(106);

        assertThat(third.done).isEqualTo(8);
        assertThat(counts.storedHere()).isEqualTo(9);
    }

    @Test
    void shouldLeaveAnOperationAloneOnceItHasEnded() {
        Operation reused = sentPut(8);
        counts.onLinkClosed(0, List.of(new Write(0, reused, 0)));

        counts.forget(reused);
        counts.onPeersCount(0);

        assertThat(reused.done).isEqualTo(8);
    }
}
