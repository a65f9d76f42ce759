/** Typed clients of the plugins that come with Yonder. Each is thread-safe. */
@Export
@Version("1.0.0")
@NullMarked
package dev.yonder.offload.plugins;

import org.jspecify.annotations.NullMarked;
import org.osgi.annotation.bundle.Export;
import org.osgi.annotation.versioning.Version;
