package dev.yonder.backend.threads;

import dev.yonder.linux.FileCalls;
import dev.yonder.linux.Syscalls;
import dev.yonder.spi.BackendContext;
import dev.yonder.spi.JobBackend;
import dev.yonder.spi.storage.BlockingRunner;
import dev.yonder.spi.storage.FileJob;
import dev.yonder.spi.storage.OpenFile;
import dev.yonder.spi.storage.StorageJob;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.osgi.service.component.annotations.Component;
import org.osgi.service.component.annotations.Deactivate;

/** File I/O by {@code pread} and {@code pwrite} on a pool of threads, which no kernel or container forbids. */
@Component(service = JobBackend.class, immediate = true)
public final class ThreadsBackend implements JobBackend<StorageJob> {
    private static final int MAX_THREADS = 16;

    private volatile @Nullable BlockingRunner runner;

    @Override
    public String name() {
        return "threads";
    }

    @Override
    public int priority() {
        return 50;
    }

    @Override
    public Class<StorageJob> jobType() {
        return StorageJob.class;
    }

    @Override
    public Optional<String> unavailableReason() {
        return Syscalls.unsupportedReason();
    }

    @Override
    public JobBackend.Runner<StorageJob> open(BackendContext context) {
        BlockingRunner opened = new BlockingRunner("yonder-storage", MAX_THREADS, 1, PlainWorker::new, () -> {});
        runner = opened;
        return opened;
    }

    @Override
    public List<String> details(BackendContext context) {
        return List.of("pread and pwrite on up to " + MAX_THREADS + " threads");
    }

    @Deactivate
    void deactivate() {
        Optional.ofNullable(runner).ifPresent(BlockingRunner::awaitClosed);
    }

    private static final class PlainWorker implements BlockingRunner.Worker {
        private final FileCalls calls = new FileCalls();

        @Override
        public void perform(List<FileJob> steps) {
            for (int i = 0; i < steps.size(); i++) {
                FileJob step = steps.get(i);
                OpenFile file = step.file();
                step.done(calls.transfer(
                        step.isWrite(),
                        file.descriptor(),
                        file.isStream(),
                        step.fileOffset(),
                        step.address(),
                        step.length()));
            }
        }
    }
}
