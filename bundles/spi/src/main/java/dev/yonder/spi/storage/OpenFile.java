package dev.yonder.spi.storage;

import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicInteger;

/** One descriptor of a file. The service opens and closes it. */
public final class OpenFile extends Resource {
    private final Path path;
    private final int descriptor;
    private final boolean direct;
    private final boolean stream;
    private final AtomicInteger lateError = new AtomicInteger();

    /**
     * Describes a descriptor, for the service or a backend's test.
     *
     * @param path its name, for messages
     * @param descriptor still the caller's to close
     * @param direct whether it has {@code O_DIRECT}
     * @param stream whether it has no offsets
     */
    public OpenFile(Path path, int descriptor, boolean direct, boolean stream) {
        this.path = path;
        this.descriptor = descriptor;
        this.direct = direct;
        this.stream = stream;
    }

    /** {@return its name, for messages} */
    public Path path() {
        return path;
    }

    /** {@return the descriptor} */
    public int descriptor() {
        return descriptor;
    }

    /** {@return whether it has {@code O_DIRECT}} */
    public boolean isDirect() {
        return direct;
    }

    /**
     * {@return whether it has no offsets, as a pipe} Such a descriptor is non-blocking, and a backend waits until it is
     * ready.
     */
    public boolean isStream() {
        return stream;
    }

    /**
     * Records the result of a {@code close} or {@code fsync} of this descriptor or of a duplicate. The system reports a
     * failed write-back to only one such call, so a backend must pass on the result of each that it makes. Any thread.
     *
     * @param result zero, or minus the {@code errno}
     */
    public void noteWriteBack(long result) {
        if (result < 0) {
            lateError.compareAndSet(0, (int) -result);
        }
    }

    /** {@return the first {@code errno} that {@link #noteWriteBack} has been given; 0 if there is none} */
    public int writeBackError() {
        return lateError.get();
    }
}
