package dev.yonder.core.wire;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.core.memory.OwnedArenas;
import dev.yonder.core.memory.PinnableArena;
import dev.yonder.core.memory.RegisteredMemory;
import dev.yonder.core.progress.ProgressEngine;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A stream whose links break at any byte delivers each frame once, whole and in order. */
class ResumptionTest {
    private static final int FRAMES = 400;
    private static final int LONGEST = 100_000;

    @ParameterizedTest
    @ValueSource(longs = {1, 2, 3, 4, 5, 6, 7, 8})
    void shouldDeliverEveryFrameOnceAcrossBreaks(long seed) throws IOException {
        Random random = new Random(seed);
        try (ProgressEngine engine = ProgressEngine.start(1_000_000_000);
                PinnableArena arena = new OwnedArenas(engine, new RegisteredMemory(engine), _ -> {}).create(_ -> {})) {
            byte[] bytes = new byte[LONGEST + FRAMES];
            random.nextBytes(bytes);
            MemorySegment source = arena.allocateFrom(JAVA_BYTE, bytes);
            Checker checker = new Checker(source, arena.allocate(LONGEST));
            Outbox outbox = new Outbox();
            Inbox inbox = new Inbox(_ -> seed % 2 == 0);
            Pipe link = new Pipe(random);
            int breaks = 0;
            for (int added = 0, step = 0; checker.seen < FRAMES && step < 1_000_000; step++) {
                switch (random.nextInt(20)) {
                    case 0 -> {
                        link = new Pipe(random);
                        inbox.dropUnconsumed();
                        outbox.resumeAt(inbox.consumed());
                        breaks++;
                    }
                    case 1, 2 -> outbox.acknowledge(random.nextLong(inbox.consumed() + 1));
                    case 3 -> {
                        outbox.shrink();
                        if (seed > 4) {
                            outbox.stopReading(source);
                        }
                    }
                    case 4, 5, 6 -> {
                        if (added < FRAMES) {
                            add(outbox, added++, random, source, arena);
                        }
                    }
                    case 7, 8, 9, 10, 11 -> outbox.writeTo(link);
                    default -> inbox.readFrom(link, checker);
                }
            }
            outbox.acknowledge(inbox.consumed());
            long backlog = outbox.backlog();
            MemorySegment staged = outbox.buffer();
            outbox.clear();
            inbox.dropUnconsumed();
            assertThat(staged.scope().isAlive())
                    .as("the outbox keeps its buffer")
                    .isFalse();
            assertThat(checker.staged.scope().isAlive())
                    .as("the inbox keeps its buffer")
                    .isFalse();
            assertThat(checker.seen).isEqualTo(FRAMES);
            assertThat(breaks).isGreaterThan(50);
            assertThat(backlog).isZero();
        }
    }

    /** Frame {@code number} carries the source's bytes from that offset. */
    private static void add(Outbox outbox, int number, Random random, MemorySegment source, PinnableArena arena) {
        int length = 1 + random.nextInt(random.nextBoolean() ? 100 : LONGEST);
        if (random.nextBoolean()) {
            outbox.addInPlace(Frame.head(FrameKind.PUT, true, length), number, 0, source, number, length, arena);
        } else {
            outbox.addCopy(
                    Frame.head(length <= Frame.MAX_STAGED_BYTES ? FrameKind.ACCUMULATE : FrameKind.PUT, true, length),
                    number,
                    0,
                    0,
                    source,
                    number,
                    length);
        }
    }

    private static final class Checker implements FrameHandler {
        private final MemorySegment source;
        private final MemorySegment landing;
        private MemorySegment staged = MemorySegment.NULL;
        private int seen;
        private int offers;

        Checker(MemorySegment source, MemorySegment landing) {
            this.source = source;
            this.landing = landing;
        }

        @Override
        public boolean onWhole(Frame frame, MemorySegment buffer, long bodyAt) {
            staged = buffer;
            boolean taken = ++offers % 3 != 0;
            if (taken) {
                check(frame, buffer.asSlice(bodyAt, frame.length));
            }
            return taken;
        }

        @Override
        public MemorySegment destination(Frame frame) {
            return landing;
        }

        @Override
        public void onStreamed(Frame frame, boolean intact) {
            assertThat(intact).isTrue();
            check(frame, landing.asSlice(0, frame.length));
        }

        private void check(Frame frame, MemorySegment body) {
            assertThat(frame.a).isEqualTo(seen);
            assertThat(body.mismatch(source.asSlice(seen++, frame.length))).isEqualTo(-1);
        }
    }
}
