package dev.yonder.backend.hipfile;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.linux.FileCalls;
import dev.yonder.linux.Syscalls;
import dev.yonder.spi.storage.OpenFile;
import dev.yonder.spi.storage.Registrations;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** One open backend's reference to the library's driver, and the state that its workers share. Thread-safe. */
final class Driver implements AutoCloseable {
    // The file description of hipfile.h and cufile.h, on 64-bit Linux.
    private static final long DESCR_BYTES = 24;
    private static final long DESCR_TYPE = 0;
    private static final long DESCR_FD = 8;
    private static final int TYPE_POSIX_FD = 1;

    final FileLibrary library;
    final boolean hasBatches;
    final Registrations<OpenFile, FileHandle> files = new Registrations<>(this::register, this::deregister);
    /** cuFile opens a second descriptor at a file's first Submit, and leaks one if two threads make that call at once. */
    final Object firstSubmit = new Object();
    /** Whether the library takes host memory; hipFile before 0.7 does not. */
    volatile HostMemory hostMemory = HostMemory.UNTRIED;

    private @Nullable GpuRuntime gpus;

    enum HostMemory {
        UNTRIED,
        TAKEN,
        REFUSED
    }

    /** A file that is registered with the library, or the reason why it is not. */
    static final class FileHandle {
        final OpenFile original;
        /** A duplicate, since the library registers a descriptor only once and two versions of this bundle overlap. */
        final int descriptor;

        final long handle;
        /** Why it has no handle; null if it has. */
        final @Nullable String refusal;
        /** Whether it has been in a batch that succeeded. */
        volatile boolean submitted;
        /** How many batches in a row contained it and were refused. The library does not name the bad entry. */
        final AtomicInteger refusedBatches = new AtomicInteger();

        volatile boolean reported;

        FileHandle(OpenFile original, int descriptor, long handle, @Nullable String refusal) {
            this.original = original;
            this.descriptor = descriptor;
            this.handle = handle;
            this.refusal = refusal;
        }
    }

    Driver(FileLibrary library, Duration openLimit) throws IOException {
        this.library = library;
        library.openDriver(openLimit);
        hasBatches = VendorBatch.worksIn(library);
    }

    /** Opens the GPU runtime on first use. */
    synchronized GpuRuntime gpus() {
        try {
            gpus = gpus == null ? GpuRuntime.open(library) : gpus;
            return gpus;
        } catch (IOException e) {
            throw new YonderException(ErrorCode.UNSUPPORTED, "there is no GPU memory: " + e.getMessage());
        }
    }

    private FileHandle register(OpenFile file) {
        if (file.isStream()) {
            return new FileHandle(file, -1, 0, "it is a stream");
        }
        FileCalls calls = new FileCalls();
        // hipFile opens it again with its own flags, and cuFile refuses O_NOFOLLOW.
        int descriptor = calls.duplicateFollowingLinks(file.descriptor());
        if (descriptor < 0) {
            return new FileHandle(file, -1, 0, Syscalls.errorText(-descriptor));
        }
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment description = arena.allocate(DESCR_BYTES, Long.BYTES);
            description.set(JAVA_INT, DESCR_TYPE, TYPE_POSIX_FD);
            description.set(JAVA_INT, DESCR_FD, descriptor);
            MemorySegment handle = arena.allocate(JAVA_LONG);
            int code = library.handleRegister.call(handle.address(), description.address());
            if (code == 0) {
                return new FileHandle(file, descriptor, handle.get(JAVA_LONG, 0), null);
            }
            file.noteWriteBack(calls.close(descriptor));
            return new FileHandle(file, -1, 0, FileLibrary.describe(library.handleRegister, code));
        }
    }

    private void deregister(FileHandle file) {
        if (file.refusal == null) {
            library.handleDeregister.call(file.handle);
            file.original.noteWriteBack(new FileCalls().close(file.descriptor));
        }
    }

    /** Called after the workers have closed. */
    @Override
    public void close() {
        files.close();
        library.closeDriver();
    }
}
