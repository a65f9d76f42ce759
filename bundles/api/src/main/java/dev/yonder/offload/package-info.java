/** Offload: worker processes that run plugins near the memory, the services that start them, and their domains. */
@Export
@Version("1.1.0")
@NullMarked
package dev.yonder.offload;

import org.jspecify.annotations.NullMarked;
import org.osgi.annotation.bundle.Export;
import org.osgi.annotation.versioning.Version;
