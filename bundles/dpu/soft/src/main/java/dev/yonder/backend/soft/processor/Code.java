package dev.yonder.backend.soft.processor;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.MemorySegment;

/** The decoded contents of an IRAM. Immutable, so DPUs that hold the same instructions share one. */
public final class Code {
    public static final Code NONE = new Code(new long[0], new Instruction[0]);

    private static final Instruction BLANK = Decoder.decode(0);

    final Instruction[] instructions;
    private final long[] words;

    private Code(long[] words, Instruction[] instructions) {
        this.words = words;
        this.instructions = instructions;
    }

    /** Returns the code that the IRAM holds now. That is this one if they are the same. */
    public Code updatedFrom(MemorySegment iram) {
        if (iram.mismatch(MemorySegment.ofArray(words)) < 0) {
            return this;
        }
        long[] now = iram.toArray(JAVA_LONG);
        Instruction[] decoded = new Instruction[now.length];
        for (int pc = 0; pc < now.length; pc++) {
            decoded[pc] = now[pc] == 0 ? BLANK : Decoder.decode(now[pc]);
        }
        Steps.measureSeries(decoded);
        return new Code(now, decoded);
    }
}
