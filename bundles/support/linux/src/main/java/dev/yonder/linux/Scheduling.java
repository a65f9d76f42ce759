package dev.yonder.linux;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.MemorySegment;
import java.util.function.Consumer;

/** What a thread can ask of the kernel's scheduler without privileges. */
public final class Scheduling {
    private static final int ATTRIBUTES_BYTES = 48;
    private static final long POLICY_AT = 4;
    private static final long FLAGS_AT = 8;
    private static final long RESET_ON_FORK = 1;
    private static final long RUNTIME_AT = 24;
    private static final int SCHED_OTHER = 0;
    private static final int SCHED_BATCH = 3;

    private Scheduling() {}

    /** Makes the calling thread wait for a free core or its turn when it wakes. Under another policy nothing changes. */
    public static void neverPreempt() {
        change(attributes -> attributes.set(JAVA_INT, POLICY_AT, SCHED_BATCH));
    }

    /**
     * Gives the calling thread, and none that it starts, a short time slice. From Linux 6.12 it then gets a busy core as soon as it wakes, for no more
     * time in all. Elsewhere, or under another policy, nothing changes.
     */
    public static void shortenSlice(long sliceNs) {
        change(attributes -> attributes.set(JAVA_LONG, RUNTIME_AT, sliceNs));
    }

    private static void change(Consumer<MemorySegment> edit) {
        Syscalls system = new Syscalls();
        MemorySegment attributes = system.scratch;
        if (system.call(Call.SCHED_GETATTR, 0, attributes.address(), ATTRIBUTES_BYTES, 0) == 0
                && attributes.get(JAVA_INT, POLICY_AT) == SCHED_OTHER) {
            edit.accept(attributes);
            attributes.set(JAVA_LONG, FLAGS_AT, RESET_ON_FORK);
            system.call(Call.SCHED_SETATTR, 0, attributes.address(), 0, 0);
        }
    }
}
