/**
 * Storage backends: each is a {@code JobBackend<StorageJob>} that performs plain positioned reads and writes. The service
 * adds checks, staging, alignment, continuation, deadlines and events.
 */
@Export
@Version("1.1.0")
@NullMarked
package dev.yonder.spi.storage;

import org.jspecify.annotations.NullMarked;
import org.osgi.annotation.bundle.Export;
import org.osgi.annotation.versioning.Version;
