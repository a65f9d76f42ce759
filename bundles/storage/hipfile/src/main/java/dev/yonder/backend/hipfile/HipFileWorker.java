package dev.yonder.backend.hipfile;

import dev.yonder.YonderException;
import dev.yonder.backend.hipfile.Driver.FileHandle;
import dev.yonder.backend.hipfile.Driver.HostMemory;
import dev.yonder.linux.FileCalls;
import dev.yonder.linux.Syscalls;
import dev.yonder.spi.storage.BlockingRunner;
import dev.yonder.spi.storage.FileJob;
import dev.yonder.spi.storage.GpuJob;
import dev.yonder.spi.storage.OpenFile;
import dev.yonder.spi.storage.RegisteredMemory;
import java.lang.foreign.Arena;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One thread's calls into the library. A step uses the first of these that works: a batch, the library's single read or
 * write, a plain system call. Retrying a failed step with the next one also finds the true {@code errno}. But a write
 * that the file system has failed stays failed.
 */
final class HipFileWorker implements BlockingRunner.Worker {
    private static final Logger LOG = LoggerFactory.getLogger(HipFileWorker.class);
    private static final int BOUNCE_BYTES = 1 << 20;
    private static final int PAGE = 4096;
    /** Each costs a new batch, which takes cuFile a tenth of a second. */
    private static final int MAX_REFUSED_BATCHES = 3;

    private final Driver driver;
    private final FileLibrary library;
    private final FileCalls calls = new FileCalls();
    private final Arena arena = Arena.ofConfined();
    private final MemorySegment callState = arena.allocate(Linker.Option.captureStateLayout());
    private final List<FileJob> batched = new ArrayList<>();
    private final List<OpenFile> batchedFiles = new ArrayList<>();
    private @Nullable VendorBatch batch;
    private @Nullable MemorySegment bounce;
    private boolean hasBatches;
    private int selectedGpu = RegisteredMemory.HOST;

    HipFileWorker(Driver driver) {
        this.driver = driver;
        library = driver.library;
        hasBatches = driver.hasBatches;
    }

    @Override
    public void perform(List<FileJob> steps) {
        try {
            for (int i = 0; i < steps.size(); i++) {
                start(steps.get(i));
            }
        } finally {
            runBatch();
        }
    }

    /** Adds a step to the batch, or performs it. */
    private void start(FileJob step) {
        try {
            select(gpuOf(step));
        } catch (YonderException e) {
            step.done(deviceFailed(step, e));
            return;
        }
        FileHandle file = driver.files.of(step.file());
        VendorBatch open = isBatchable(step, file) ? batch() : null;
        if (open == null) {
            step.done(performUnbatched(step, file));
            return;
        }
        long base = baseOf(step);
        open.add(step.isWrite(), file.handle, step.fileOffset(), base, step.address() - base, step.length());
        batched.add(step);
        if (!batchedFiles.contains(step.file())) {
            batchedFiles.add(step.file());
        }
        if (open.isFull()) {
            runBatch();
        }
    }

    private static long deviceFailed(FileJob step, YonderException cause) {
        LOG.error("an entry on {} failed: {}", step.file().path(), cause.getMessage());
        return -Syscalls.EIO;
    }

    /** A batch has the memory of one GPU, the one that its thread has selected. */
    private void select(int gpu) {
        if (gpu != RegisteredMemory.HOST && gpu != selectedGpu) {
            runBatch();
            driver.gpus().select(gpu);
            selectedGpu = gpu;
        }
    }

    private static int gpuOf(FileJob step) {
        RegisteredMemory memory = step.memory();
        return memory == null ? RegisteredMemory.HOST : memory.gpu();
    }

    /** The library identifies a GPU buffer by the address that it was registered with. */
    private static long baseOf(FileJob step) {
        RegisteredMemory memory = step.memory();
        return memory == null || memory.gpu() == RegisteredMemory.HOST ? step.address() : memory.address();
    }

    private boolean isBatchable(FileJob step, FileHandle file) {
        return file.refusal == null
                && file.refusedBatches.get() < MAX_REFUSED_BATCHES
                && (gpuOf(step) != RegisteredMemory.HOST || driver.hostMemory == HostMemory.TAKEN);
    }

    private @Nullable VendorBatch batch() {
        if (batch == null && hasBatches) {
            batch = VendorBatch.setUp(library, VendorBatch.MAX_ENTRIES);
            hasBatches = batch != null;
        }
        return batch;
    }

    private void runBatch() {
        if (batched.isEmpty()) {
            return;
        }
        VendorBatch current = Objects.requireNonNull(batch);
        boolean succeeded = submit(current) && current.await();
        if (!succeeded) {
            batch = null;
            current.close();
        }
        for (int i = 0; i < batchedFiles.size(); i++) {
            recordBatchOutcome(batchedFiles.get(i), succeeded);
        }
        for (int i = 0; i < batched.size(); i++) {
            FileJob step = batched.get(i);
            long result = current.result(i);
            step.done(
                    result >= 0
                            ? result
                            : afterRetry(step, result, performUnbatched(step, driver.files.of(step.file()))));
        }
        batched.clear();
        batchedFiles.clear();
    }

    private boolean submit(VendorBatch filled) {
        for (int i = 0; i < batchedFiles.size(); i++) {
            if (!driver.files.of(batchedFiles.get(i)).submitted) {
                synchronized (driver.firstSubmit) {
                    return filled.submit();
                }
            }
        }
        return filled.submit();
    }

    private void recordBatchOutcome(OpenFile used, boolean succeeded) {
        FileHandle file = driver.files.of(used);
        if (succeeded) {
            file.submitted = true;
            file.refusedBatches.set(0);
        } else if (file.refusedBatches.incrementAndGet() == MAX_REFUSED_BATCHES) {
            LOG.warn("{} refuses or loses batches, so {} goes on by single calls", library.library.name(), used.path());
        }
    }

    private long performUnbatched(FileJob step, FileHandle file) {
        boolean onHost = gpuOf(step) == RegisteredMemory.HOST;
        if (file.refusal != null) {
            return performWithSyscalls(step, file, file.refusal);
        }
        if (onHost && driver.hostMemory == HostMemory.REFUSED) {
            return performWithSyscalls(step, file, "it takes no host memory");
        }
        Library.Function call = step.isWrite() ? library.write : library.read;
        long base = baseOf(step);
        long result = step.isWrite()
                ? call.callWithErrno(
                        callState, file.handle, base, step.length(), step.fileOffset(), step.address() - base)
                : call.callWide(file.handle, base, step.length(), step.fileOffset(), step.address() - base);
        if (onHost && (result >= 0 || result == -FileLibrary.HOST_MEMORY_REFUSED)) {
            driver.hostMemory = result >= 0 ? HostMemory.TAKEN : HostMemory.REFUSED;
        }
        return result >= 0
                ? result
                : afterRetry(step, result, performWithSyscalls(step, file, FileLibrary.describe(call, result)));
    }

    /**
     * Chooses a step's result from its failure and its second try. A write may have reported that an earlier one was
     * lost, which the system reports only once. So the failure stands, unless the second try has failed or fallen short
     * as well.
     */
    private static long afterRetry(FileJob step, long failure, long retried) {
        boolean mayBeLate =
                switch ((int) -failure) {
                    case Syscalls.EIO, Syscalls.EFBIG, Syscalls.ENOSPC, Syscalls.ESTALE, Syscalls.EDQUOT -> true;
                    default -> false;
                };
        boolean whole = retried == step.length() || retried == BOUNCE_BYTES;
        return step.isWrite() && mayBeLate && whole ? failure : retried;
    }

    private long performWithSyscalls(FileJob step, FileHandle file, String why) {
        long result;
        try {
            result =
                    gpuOf(step) == RegisteredMemory.HOST ? transfer(step, step.address(), step.length()) : bounce(step);
        } catch (YonderException e) {
            return deviceFailed(step, e);
        }
        if (result >= 0 && !file.reported && !step.file().isStream()) {
            file.reported = true;
            LOG.warn("{} goes by plain system calls, not by {}: {}", step.file().path(), library.library.name(), why);
        }
        return result;
    }

    private long bounce(FileJob step) {
        bounce = bounce == null ? arena.allocate(BOUNCE_BYTES, PAGE) : bounce;
        long length = Math.min(step.length(), BOUNCE_BYTES);
        if (step.isWrite()) {
            driver.gpus().copy(false, step.address(), bounce.address(), length);
        }
        long result = transfer(step, bounce.address(), length);
        if (!step.isWrite() && result > 0) {
            driver.gpus().copy(true, step.address(), bounce.address(), result);
        }
        return result;
    }

    private long transfer(FileJob step, long address, long length) {
        OpenFile file = step.file();
        return calls.transfer(step.isWrite(), file.descriptor(), file.isStream(), step.fileOffset(), address, length);
    }

    @Override
    public long perform(GpuJob job) {
        select(job.gpu());
        GpuRuntime gpus = driver.gpus();
        switch (job.kind()) {
            case ALLOCATE -> {
                long address = gpus.allocate(job.length());
                // Registering only makes it faster, so a refusal does no harm.
                library.bufferRegister.call(address, job.length());
                return address;
            }
            case FREE -> {
                library.bufferDeregister.call(job.gpuAddress());
                gpus.free(job.gpuAddress());
            }
            case COPY_TO_GPU, COPY_FROM_GPU ->
                gpus.copy(job.kind() == GpuJob.Kind.COPY_TO_GPU, job.gpuAddress(), job.hostAddress(), job.length());
        }
        return 0;
    }

    @Override
    public void close() {
        if (batch != null) {
            batch.close();
        }
        arena.close();
    }
}
