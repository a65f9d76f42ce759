package dev.yonder.spi.dpu;

import dev.yonder.spi.JobBackend;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** Runs each job on a thread of its own, so that a driver may block. */
public final class DriverRunner implements JobBackend.Runner<DpuJob> {
    private final DpuDriver driver;
    private final ThreadPoolExecutor threads;

    /**
     * Serves a driver, and names its threads after the backend.
     *
     * @param backendName as {@link dev.yonder.spi.Backend#name()} gives it
     * @param driver closed with this runner
     */
    public DriverRunner(String backendName, DpuDriver driver) {
        this.driver = driver;
        threads = newThreads("yonder-dpu-" + backendName);
    }

    /**
     * {@return a pool that grows as needed, whose daemon threads hold nothing of their makers and end after an idle
     * second}
     *
     * @param name the name of each thread
     */
    public static ThreadPoolExecutor newThreads(String name) {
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

    @Override
    public boolean start(DpuJob job, JobBackend.Completion completion) {
        threads.execute(() -> {
            job.run(driver);
            completion.succeed(0);
        });
        return true;
    }

    @Override
    public boolean arm() {
        return true;
    }

    @Override
    public void close() {
        threads.shutdown();
        driver.close();
    }
}
