package dev.yonder.spi.storage;

/** Memory that many jobs will use, and that stays in place while any does. */
public final class RegisteredMemory extends Resource {
    /** In place of a GPU's number. */
    public static final int HOST = -1;

    private final long address;
    private final long byteSize;
    private final int gpu;

    /**
     * Describes memory, for the service or a backend's test.
     *
     * @param address where it starts
     * @param byteSize its size
     * @param gpu the number of its GPU, or {@link #HOST}
     */
    public RegisteredMemory(long address, long byteSize, int gpu) {
        this.address = address;
        this.byteSize = byteSize;
        this.gpu = gpu;
    }

    /** {@return where it starts} */
    public long address() {
        return address;
    }

    /** {@return its size} */
    public long byteSize() {
        return byteSize;
    }

    /** {@return the number of its GPU, or {@link #HOST}} */
    public int gpu() {
        return gpu;
    }
}
