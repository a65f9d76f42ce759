package dev.yonder.backend.soft.processor;

import java.util.List;

/** What stops a DPU. The message says what the tasklet did, as in "raised fault 2". */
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

    private int tasklet;
    private int pc;

    Fault(String description) {
        super(description, null, false, false);
    }

    /** Takes the operand of the instruction {@code fault}. */
    static Fault raised(int code) {
        boolean known = code >= 1 && code <= RUNTIME_CAUSES.size();
        return new Fault("raised fault " + code + (known ? " (" + RUNTIME_CAUSES.get(code - 1) + ")" : ""));
    }

    Fault at(int tasklet, int pc) {
        this.tasklet = tasklet;
        this.pc = pc;
        return this;
    }

    public int tasklet() {
        return tasklet;
    }

    /** Returns the index of the instruction. */
    public int pc() {
        return pc;
    }
}
