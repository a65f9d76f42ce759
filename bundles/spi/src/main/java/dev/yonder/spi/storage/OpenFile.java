package dev.yonder.spi.storage;

import java.nio.file.Path;

/** One descriptor of a file. The service opens and closes it. */
public final class OpenFile extends Resource {
    private final Path path;
    private final int descriptor;
    private final boolean direct;
    private final boolean stream;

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
}
