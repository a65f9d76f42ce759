package dev.yonder.spi.storage;

import dev.yonder.spi.JobBackend;
import org.osgi.annotation.versioning.ConsumerType;

/** Marks a storage backend that also serves GPU memory. It registers as a {@link JobBackend}, like any other. */
@ConsumerType
public interface GpuBackend extends JobBackend<StorageJob> {}
