/** What a worker's plugins implement and use. */
@Export
@Version("1.0.0")
@NullMarked
package dev.yonder.spi.offload;

import org.jspecify.annotations.NullMarked;
import org.osgi.annotation.bundle.Export;
import org.osgi.annotation.versioning.Version;
