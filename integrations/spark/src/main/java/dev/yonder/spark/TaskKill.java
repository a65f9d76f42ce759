package dev.yonder.spark;

import dev.yonder.Yonder;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.apache.spark.TaskContext;
import org.apache.spark.util.TaskInterruptListener;
import org.jspecify.annotations.Nullable;

/**
 * Stops a rank when Spark kills its task. Spark itself only sets a flag, and collectives ignore interrupts, so this interrupts the
 * task's thread and abandons its member. That thread calls every method but the listener's.
 */
final class TaskKill implements TaskInterruptListener, AutoCloseable {
    private final Thread thread = Thread.currentThread();
    private final CountDownLatch killed = new CountDownLatch(1);

    // Guarded by this.
    private @Nullable Yonder member;
    private boolean closed;

    private TaskKill() {}

    static TaskKill watch(TaskContext task) {
        TaskKill kill = new TaskKill();
        task.addTaskInterruptListener(kill);
        return kill;
    }

    /** The caller then checks for a kill that came earlier. */
    synchronized void abandonOnKill(Yonder yonder) {
        member = yonder;
    }

    /** Spark holds a lock of the whole executor here, so this must not block. */
    @Override
    public synchronized void onTaskInterrupted(TaskContext task, String reason) {
        if (!closed) {
            killed.countDown();
            thread.interrupt();
            if (member != null) {
                Thread.ofPlatform().daemon().name("yonder-spark-kill").start(member::abandon);
            }
        }
    }

    /** Waits for the kill, until the timeout or an interrupt. */
    void await(Duration timeout) {
        try {
            boolean _ = killed.await(timeout.toNanos(), TimeUnit.NANOSECONDS);
        } catch (InterruptedException _) {
            thread.interrupt();
        }
    }

    /** Takes the interrupt back, since the thread goes on to run Spark's own code. */
    @Override
    public synchronized void close() {
        closed = true;
        member = null;
        if (killed.getCount() == 0) {
            boolean _ = Thread.interrupted();
        }
    }
}
