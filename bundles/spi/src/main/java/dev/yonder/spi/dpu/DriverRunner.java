package dev.yonder.spi.dpu;

import dev.yonder.spi.BackendThreads;
import dev.yonder.spi.JobBackend;
import java.util.concurrent.ExecutorService;

/** Runs each job on a thread of its own, so that a driver may block. */
public final class DriverRunner implements JobBackend.Runner<DpuJob> {
    private final DpuDriver driver;
    private final ExecutorService threads;

    /**
     * Serves a driver, and names its threads after the backend.
     *
     * @param backendName as {@link dev.yonder.spi.Backend#name()} gives it
     * @param driver closed with this runner
     */
    public DriverRunner(String backendName, DpuDriver driver) {
        this.driver = driver;
        threads = BackendThreads.newPool("yonder-dpu-" + backendName);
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
