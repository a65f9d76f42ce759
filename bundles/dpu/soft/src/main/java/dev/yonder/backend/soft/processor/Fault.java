package dev.yonder.backend.soft.processor;

import java.util.List;

/** What stops a DPU. The message says what the tasklet did, as in "read 4 bytes at ...". */
public final class Fault extends Exception {
    private static final long serialVersionUID = 1;

    /** What UPMEM's runtime means by the codes from 1 on. */
    private static final List<String> RUNTIME_CAUSES = List.of(
            "the heap is full",
            "division by zero",
            "an assertion failed",
            "halt or abort",
            "one printf overflowed the log",
            "profiling had already started",
            "profiling had not started",
            "a misaligned MRAM access",
            "this chip lacks that mode of the performance counter");

    public final int tasklet;
    /** The index of the instruction. */
    public final int pc;

    /** A fault at the instruction of the tasklet whose slots start at {@code base}. */
    Fault(int[] registers, int base, String description) {
        super(description, null, false, false);
        tasklet = base / Registers.STRIDE;
        pc = registers[base + Registers.PC];
    }

    static String describe(int code) {
        boolean known = code >= 1 && code <= RUNTIME_CAUSES.size();
        return "raised fault " + code + (known ? " (" + RUNTIME_CAUSES.get(code - 1) + ")" : "");
    }
}
