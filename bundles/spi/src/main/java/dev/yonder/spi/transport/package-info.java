/**
 * Transports: ordered bytes between two ranks and, on RDMA hardware, transfers between their memory. The core adds
 * authentication, framing, resumption and every operation.
 */
@Export
@Version("1.1.0")
@NullMarked
package dev.yonder.spi.transport;

import org.jspecify.annotations.NullMarked;
import org.osgi.annotation.bundle.Export;
import org.osgi.annotation.versioning.Version;
