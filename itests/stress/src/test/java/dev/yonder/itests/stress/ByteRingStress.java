package dev.yonder.itests.stress;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import dev.yonder.transport.shm.ByteRing;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.ZZJ_Result;

/** One side of shm's ring going to sleep while the other brings what it waits for. */
public final class ByteRingStress {
    private static final Slots RINGS = Slots.of(ByteRing.BYTES);

    private ByteRingStress() {}

    private static long write(ByteRing ring, MemorySegment source) {
        try {
            return ring.write(source, 0, source.byteSize());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns the next word, or -1 if the ring is empty. */
    private static long readWord(ByteRing ring) {
        long[] word = {-1};
        try {
            ring.read(MemorySegment.ofArray(word), 0, Long.BYTES);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return word[0];
    }

    /** The result: whether the reader sleeps, whether the writer rings, and what a reader that stays awake reads. */
    @JCStressTest
    @Outcome(id = "true, true, 0", expect = ACCEPTABLE, desc = "The reader sleeps, and is rung")
    @Outcome(
            id = {"false, false, 42", "false, true, 42"},
            expect = ACCEPTABLE,
            desc = "The reader saw the bytes")
    @Outcome(expect = FORBIDDEN, desc = "The reader sleeps on bytes, or saw the count before them")
    @State
    public static class ReaderSleeps {
        private static final MemorySegment WORD = MemorySegment.ofArray(new long[] {42});

        private final MemorySegment memory = RINGS.next();
        private final ByteRing reader = new ByteRing(memory);
        private final ByteRing writer = new ByteRing(memory);

        @Actor
        public void reader(ZZJ_Result result) {
            result.r1 = reader.sleepUntilData();
            result.r3 = result.r1 ? 0 : readWord(reader);
        }

        @Actor
        public void writer(ZZJ_Result result) {
            write(writer, WORD);
            result.r2 = writer.takeReaderAsleep();
        }
    }

    /** The result: whether the writer sleeps, whether the reader rings, and the word whose place the writer wants. */
    @JCStressTest
    @Outcome(id = "true, true, 0", expect = ACCEPTABLE, desc = "The writer sleeps, and is rung")
    @Outcome(
            id = {"false, false, 0", "false, true, 0"},
            expect = ACCEPTABLE,
            desc = "The writer saw the room")
    @Outcome(expect = FORBIDDEN, desc = "The writer sleeps beside room, or wrote over unread bytes")
    @State
    public static class WriterSleeps {
        private static final MemorySegment ZEROS = Arena.global().allocate(ByteRing.BYTES);
        private static final MemorySegment WORD = MemorySegment.ofArray(new long[] {42});

        private final MemorySegment memory = RINGS.next();
        private final ByteRing reader = new ByteRing(memory);
        private final ByteRing writer = new ByteRing(memory);

        public WriterSleeps() {
            write(writer, ZEROS);
        }

        @Actor
        public void writer(ZZJ_Result result) {
            result.r1 = writer.sleepUntilRoom();
            write(writer, WORD);
        }

        @Actor
        public void reader(ZZJ_Result result) {
            result.r3 = readWord(reader);
            result.r2 = reader.takeWriterAsleep();
        }
    }
}
