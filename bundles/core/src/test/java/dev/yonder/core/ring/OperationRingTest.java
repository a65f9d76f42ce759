package dev.yonder.core.ring;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.AtomicOp;
import dev.yonder.DataType;
import dev.yonder.Pieces;
import dev.yonder.core.RemoteRegion;
import dev.yonder.core.Target;
import dev.yonder.core.memory.MappedRegion;
import dev.yonder.core.memory.StripeLocks;
import dev.yonder.core.route.LoneRank;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

/** An operation that ends in its slot leaves its references there for a while. */
class OperationRingTest {
    private static final int ROUNDS = 5000;

    private final MappedRegion region = new MappedRegion(Arena.ofAuto().allocate(8, 8), StripeLocks.newPrivateTable());
    private final long[] word = new long[1];
    private final MemorySegment buffer = MemorySegment.ofArray(word);

    @Test
    void shouldNotLetASlotsLastOperationChangeItsNext() throws IOException {
        SplittableRandom random = new SplittableRandom(1);
        Pieces swapped = Pieces.listed(new long[] {0, 4}, new long[] {4, 0}, new long[] {4, 4});
        try (LoneRank rank = new LoneRank(false)) {
            Target target = rank.mesh.target(0);
            RemoteRegion remote = target.region(new RemoteRegion.Description(1, 0, 8, false, "a word"), () -> region);
            long expected = 0;
            for (int round = 0; round < ROUNDS; round++) {
                long value = random.nextLong();
                word[0] = value;
                int choice = random.nextInt(4);
                switch (choice) {
                    case 0 -> remote.put(buffer, 0, null);
                    case 1 -> remote.put(buffer, swapped, 0, null);
                    case 2 -> remote.get(buffer, 0, null);
                    default -> remote.atomic(AtomicOp.ADD, DataType.INT64, 0, 1, 0, null);
                }
                target.flush();
                expected = choice == 0 ? value : choice == 1 ? Long.rotateLeft(value, 32) : expected + choice - 2;
                assertThat(region.memory().get(JAVA_LONG, 0)).isEqualTo(expected);
                assertThat(word[0]).isEqualTo(choice == 2 ? expected : value);
            }
        }
    }

    @Test
    void shouldDropItsBuffersAndThreadsAtATick() throws IOException {
        try (LoneRank rank = new LoneRank(false)) {
            Target target = rank.mesh.target(0);
            RemoteRegion remote = target.region(new RemoteRegion.Description(1, 0, 8, false, "a word"), () -> region);
            for (int round = 0; round < ROUNDS; round++) {
                remote.get(buffer, 0, null);
            }
            target.flush();
            rank.engine.run(() -> rank.routes.ring.tick(1));

            for (int sequence = 0; sequence < ROUNDS; sequence++) {
                Operation operation = rank.routes.ring.at(sequence);
                assertThat(new Object[] {operation.destination, operation.issuer, operation.target, operation.mapped})
                        .containsOnlyNulls();
            }
            assertThat(rank.engine.routed()).as("empty slots do not count").isEqualTo(ROUNDS);
        }
    }
}
