package dev.yonder.backend.soft;

import java.util.Optional;

/** One DPU from its boot until it stops. */
interface Execution {
    /** Runs it on the calling thread, and on others if it needs them. Returns why it faulted, if it did. */
    Optional<String> run();

    /** Describes the code that it is running. Any thread. */
    String location();

    /** Requests a stop. Any thread. */
    void halt();

    /** Makes the DPU's memory inaccessible to an execution that has ignored {@link #halt()}. Any thread. */
    void revokeMemory();

    /** The scheduler's callbacks for one execution. */
    interface Supervisor {
        /** Runs part of it on another thread. */
        void fork(Runnable part);

        /** Records whether the execution is waiting for the host, and so needs no core. */
        void setAsleep(boolean asleep);

        /** Called when the execution has exchanged data with the host. */
        void resetTimeLimit();
    }
}
