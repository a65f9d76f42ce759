package dev.yonder.backend.soft;

import java.util.Optional;

/** One DPU from its boot until it stops. */
interface Execution {
    /** Runs it on the calling thread, and on others if it needs them. Returns why it faulted, if it did. */
    Optional<String> run();

    /** Any thread: says where it is. */
    String place();

    /** Any thread: asks it to stop. */
    void halt();

    /** Any thread: takes the DPU's memory from one that has not stopped when it was asked to. */
    void cutOff();

    /** What an execution asks of the scheduler, and tells it. */
    interface Supervisor {
        /** Runs part of it on another thread. */
        void fork(Runnable part);

        /** Says whether it is waiting for the host, and so needs no core. */
        void setAsleep(boolean asleep);

        /** Says that it has exchanged data with the host, so that its time limit starts again. */
        void noteProgress();
    }
}
