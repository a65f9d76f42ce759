package dev.yonder.spi.storage;

/**
 * A call on GPU memory. The memory belongs to the process, and must outlive the backend that allocated it.
 *
 * @param kind the call
 * @param gpu the device's number
 * @param gpuAddress unused by {@code ALLOCATE}
 * @param hostAddress used by the copies
 * @param length in bytes, 1 or more
 */
public record GpuJob(Kind kind, int gpu, long gpuAddress, long hostAddress, long length) implements StorageJob {
    /** The calls. */
    public enum Kind {
        /** Its result is the address. */
        ALLOCATE,
        /** Frees one allocation. */
        FREE,
        /** Ends once the bytes are on the device. */
        COPY_TO_GPU,
        /** Ends once the bytes are on the host. */
        COPY_FROM_GPU
    }
}
