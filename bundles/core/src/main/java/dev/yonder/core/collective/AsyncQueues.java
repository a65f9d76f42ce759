package dev.yonder.core.collective;

import dev.yonder.core.Progress;
import dev.yonder.core.mailbox.Mailboxes;
import dev.yonder.core.progress.ProgressEngine;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Drives every context that has async collectives under way. The caller holds the progress lock unless noted. */
final class AsyncQueues implements Progress.Task {
    private final ProgressEngine engine;
    private final Mailboxes mailboxes;
    private final List<AsyncQueue> busy = new ArrayList<>();
    private @Nullable ExecutorService helpers;

    AsyncQueues(ProgressEngine engine, Mailboxes mailboxes) {
        this.engine = engine;
        this.mailboxes = mailboxes;
    }

    void add(AsyncQueue queue) {
        if (!busy.contains(queue)) {
            busy.add(queue);
            mailboxes.watch();
        }
    }

    void runOnHelper(Runnable task) {
        if (helpers == null) {
            helpers = new ThreadPoolExecutor(
                    0, Integer.MAX_VALUE, 1, TimeUnit.SECONDS, new SynchronousQueue<>(), AsyncQueues::newHelper);
        }
        helpers.execute(task);
    }

    private static Thread newHelper(Runnable work) {
        Thread thread = Thread.ofPlatform()
                .daemon()
                .name("yonder-collective")
                .inheritInheritableThreadLocals(false)
                .unstarted(work);
        thread.setContextClassLoader(null);
        return thread;
    }

    @Override
    public int work(boolean thorough) {
        int work = 0;
        for (int i = busy.size() - 1; i >= 0; i--) {
            work += busy.get(i).advance();
            if (busy.get(i).isEmpty()) {
                busy.remove(i);
                mailboxes.unwatch();
            }
        }
        return work;
    }

    @Override
    public boolean arm() {
        for (int i = 0; i < busy.size(); i++) {
            if (!busy.get(i).isWithHelper()) {
                engine.tickSoon();
            }
        }
        return true;
    }

    @Override
    public void tick(long elapsedNs) {
        busy.forEach(AsyncQueue::tick);
    }

    /** Without the progress lock: waits for the calls that have been made so far, and any that follow them. */
    void awaitAll() {
        engine.call(() -> List.copyOf(busy)).forEach(queue -> engine.await(queue::isEmpty));
    }

    /** Once the routes have closed: hands each call to a helper, where it fails, and lets the helpers end. */
    void close() {
        tick(0);
        tick(0);
        if (helpers != null) {
            helpers.shutdown();
        }
    }
}
