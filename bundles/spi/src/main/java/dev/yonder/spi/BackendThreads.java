package dev.yonder.spi;

import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** Threads for work that may block, in a bundle that may be updated. Thread-safe. */
public final class BackendThreads {
    private BackendThreads() {}

    /**
     * Makes a pool that starts each task at once. Its daemon threads keep no class loader or thread-local of the thread that
     * submitted, and end after an idle second.
     *
     * @param name the name of each thread
     * @return the pool, for the caller to shut down
     */
    public static ThreadPoolExecutor newPool(String name) {
        return new ThreadPoolExecutor(0, Integer.MAX_VALUE, 1, TimeUnit.SECONDS, new SynchronousQueue<>(), work -> {
            Thread thread = Thread.ofPlatform()
                    .daemon()
                    .name(name)
                    .inheritInheritableThreadLocals(false)
                    .unstarted(work);
            thread.setContextClassLoader(ClassLoader.getSystemClassLoader());
            return thread;
        });
    }
}
