package dev.yonder.backend.hipfile;

import dev.yonder.linux.Syscalls;
import dev.yonder.spi.BackendContext;
import dev.yonder.spi.JobBackend;
import dev.yonder.spi.Units;
import dev.yonder.spi.storage.BlockingRunner;
import dev.yonder.spi.storage.GpuBackend;
import dev.yonder.spi.storage.StorageJob;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.osgi.service.component.annotations.Component;
import org.osgi.service.component.annotations.Deactivate;

/** File I/O and GPU buffers on AMD's hipFile or NVIDIA's cuFile. Even their batch calls block, so all run on threads. */
@Component(service = JobBackend.class, immediate = true)
public final class HipFileBackend implements GpuBackend {
    private static final String OPEN_SETTING = "storage.hipfile.openTimeout";
    private static final int BATCH_THREADS = 4;
    private static final int SINGLE_CALL_THREADS = 16;

    private volatile @Nullable BlockingRunner runner;
    private volatile @Nullable Driver openDriver;

    @Override
    public String name() {
        return "hipfile";
    }

    /** The last choice for host memory, which the kernel serves better. */
    @Override
    public int priority() {
        return 10;
    }

    @Override
    public Class<StorageJob> jobType() {
        return StorageJob.class;
    }

    @Override
    public Optional<String> unavailableReason(BackendContext context) {
        return Syscalls.unsupportedReason(() -> FileLibrary.load(context.setting(FileLibrary.SETTING)));
    }

    @Override
    public JobBackend.Runner<StorageJob> open(BackendContext context) throws IOException {
        Duration limit =
                Units.duration(OPEN_SETTING, context.setting(OPEN_SETTING).orElse("20s"));
        Driver driver = new Driver(FileLibrary.load(context.setting(FileLibrary.SETTING)), limit);
        BlockingRunner opened = new BlockingRunner(
                "yonder-hipfile",
                driver.hasBatches ? BATCH_THREADS : SINGLE_CALL_THREADS,
                driver.hasBatches ? VendorBatch.MAX_ENTRIES : 1,
                () -> new HipFileWorker(driver),
                driver::close);
        runner = opened;
        openDriver = driver;
        return opened;
    }

    @Override
    public List<String> details(BackendContext context) {
        Driver driver = openDriver;
        return driver == null ? List.of() : Details.of(driver);
    }

    @Deactivate
    void deactivate() {
        Optional.ofNullable(runner).ifPresent(BlockingRunner::awaitClosed);
    }
}
