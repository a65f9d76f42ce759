package dev.yonder.spi.storage;

/**
 * The job type of storage backends. Only a {@link GpuBackend} gets a {@link GpuJob}, or a {@link FileJob} on GPU memory.
 * A kind that a later release adds will likewise go only to backends that ask for it.
 */
public sealed interface StorageJob permits FileJob, GpuJob {}
