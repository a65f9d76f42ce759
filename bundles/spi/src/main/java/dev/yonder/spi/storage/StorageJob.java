package dev.yonder.spi.storage;

/** The job type of storage backends. Only a {@link GpuBackend} gets a {@link GpuJob}, or a {@link FileJob} on GPU memory. */
public sealed interface StorageJob permits FileJob, GpuJob {}
