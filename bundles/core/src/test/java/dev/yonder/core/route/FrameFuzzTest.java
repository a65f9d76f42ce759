package dev.yonder.core.route;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.core.memory.MappedRegion;
import dev.yonder.core.memory.StripeLocks;
import dev.yonder.core.wire.Frame;
import dev.yonder.core.wire.FrameKind;
import dev.yonder.core.wire.Inbox;
import dev.yonder.core.wire.Pipe;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** Frames from a peer that has the key and nothing else right. They may cost its link, and touch only what is exposed. */
class FrameFuzzTest {
    private static final long WRITABLE = 7;
    private static final long READ_ONLY = 8;
    private static final int REGION_BYTES = 4096;
    private static final long[] EDGES = {
        0,
        1,
        7,
        8,
        64,
        4088,
        4095,
        4096,
        4097,
        65_536,
        65_537,
        -1,
        -8,
        Long.MIN_VALUE,
        Long.MAX_VALUE,
        Long.MAX_VALUE - 7,
        Integer.MAX_VALUE
    };

    @Test
    void shouldRefuseOrServeEveryFrameWithinBounds() throws IOException {
        Random random = new Random(20_261_225);
        MemorySegment memory = Arena.ofAuto().allocate(3 * REGION_BYTES, 8);
        MemorySegment exposed = memory.asSlice(REGION_BYTES, REGION_BYTES);
        MemorySegment locks = StripeLocks.newPrivateTable();
        Set<String> refusals = new HashSet<>();
        try (LoneRank rank = new LoneRank()) {
            rank.routes.memory.expose(WRITABLE, new MappedRegion(exposed, locks));
            rank.routes.memory.expose(READ_ONLY, new MappedRegion(memory.asReadOnly(), locks));
            for (int round = 0; round < 3000; round++) {
                boolean direct = round % 2 == 0;
                Pipe link = new Pipe(random);
                for (int frames = 0; frames < 6; frames++) {
                    link.add(random.nextInt(8) == 0 ? stridedFrame(random) : frame(random));
                }
                rank.engine.run(() -> {
                    PeerRoute route = new PeerRoute(rank.routes, rank.mesh.peers.describe(1));
                    Inbox inbox = new Inbox(segment -> direct && segment.isNative());
                    try {
                        while (!link.isEmpty()) {
                            inbox.readFrom(link, route.frames());
                        }
                    } catch (IOException e) {
                        assertThat(e).isInstanceOf(ProtocolException.class);
                        refusals.add(e.getMessage().replaceAll("-?\\d+|[A-Z_]{3,}", ""));
                    }
                    inbox.dropUnconsumed();
                    route.connection().close();
                });
            }
        }
        assertThat(memory.asSlice(0, REGION_BYTES).toArray(JAVA_LONG)).containsOnly(0);
        assertThat(memory.asSlice(2 * REGION_BYTES).toArray(JAVA_LONG)).containsOnly(0);
        assertThat(locks.toArray(JAVA_LONG)).as("no lock stays held").containsOnly(0);
        assertThat(exposed.toArray(JAVA_LONG)).as("some frames were good").isNotEqualTo(new long[REGION_BYTES / 8]);
        assertThat(refusals).as("kinds of refusal").hasSizeGreaterThanOrEqualTo(7);
    }

    /** Has a body that is nearly right, which random bytes never are. */
    private static byte[] stridedFrame(Random random) {
        return ByteBuffer.allocate(Frame.HEADER_BYTES + 32)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putLong(Frame.head(FrameKind.PUT_STRIDED, true, 32))
                .putLong(random.nextBoolean() ? READ_ONLY : WRITABLE)
                .putLong(edge(random))
                .putLong(edge(random))
                .putLong(random.nextBoolean() ? edge(random) : 1 << random.nextInt(4))
                .putLong(-1)
                .putLong(-1)
                .putLong(-1)
                .array();
    }

    private static byte[] frame(Random random) {
        int length = random.nextInt(4) == 0 ? (int) edge(random) : 8 * random.nextInt(3);
        int kind = random.nextInt(3) == 0 ? random.nextInt(FrameKind.values().length + 1) : 1 + random.nextInt(4);
        byte[] body = new byte[kind == 2 || length < 0 || length > 70_000 ? 0 : length];
        random.nextBytes(body);
        byte[] frame = ByteBuffer.allocate(Frame.HEADER_BYTES + body.length)
                .order(ByteOrder.LITTLE_ENDIAN)
                .put((byte) kind)
                .put((byte) (random.nextInt(4) == 0 ? 0 : 1))
                .put((byte) random.nextInt(13))
                .put((byte) random.nextInt(12))
                .putInt(length)
                .putLong(random.nextInt(3) == 0 ? edge(random) : WRITABLE)
                .putLong(edge(random))
                .putLong(edge(random))
                .put(body)
                .array();
        return random.nextInt(30) == 0 ? Arrays.copyOf(frame, random.nextInt(frame.length)) : frame;
    }

    private static long edge(Random random) {
        return EDGES[random.nextInt(EDGES.length)];
    }
}
