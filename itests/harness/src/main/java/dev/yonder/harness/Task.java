package dev.yonder.harness;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/** Work on another thread of a rank, whose failure goes to whoever joins it. */
public final class Task {
    private final CompletableFuture<Boolean> outcome = new CompletableFuture<>();
    private final Thread thread;

    private Task(Thread.Builder builder, Runnable work) {
        thread = builder.name("task").unstarted(() -> {
            try {
                work.run();
                outcome.complete(true);
            } catch (Throwable failure) {
                outcome.completeExceptionally(failure);
            }
        });
        thread.start();
    }

    public static Task start(Runnable work) {
        return new Task(Thread.ofPlatform().daemon(), work);
    }

    public static Task startVirtual(Runnable work) {
        return new Task(Thread.ofVirtual(), work);
    }

    /** Runs the work with each index on a thread of its own, and joins them all. */
    public static void inParallel(Thread.Builder builder, int count, IntConsumer work) {
        List<Task> tasks = IntStream.range(0, count)
                .mapToObj(index -> new Task(builder, () -> work.accept(index)))
                .toList();
        tasks.forEach(Task::join);
    }

    public Thread thread() {
        return thread;
    }

    public boolean isDone() {
        return outcome.isDone();
    }

    /** Waits until the thread is parked, and fails if it ends first. */
    public Task awaitParked() {
        Await.until("a thread parks", () -> isDone() || isParked());
        if (isDone()) {
            join();
            throw new AssertionError("the call returned, but should have waited");
        }
        return this;
    }

    private boolean isParked() {
        Thread.State state = thread.getState();
        return state == Thread.State.WAITING || state == Thread.State.TIMED_WAITING;
    }

    public void join() {
        boolean _ = outcome.join();
    }
}
