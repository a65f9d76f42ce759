/** Joining a job, its ranks and collectives, and the types that every model shares. All of it is thread-safe. */
@Export
@Version("1.0.0")
@NullMarked
package dev.yonder;

import org.jspecify.annotations.NullMarked;
import org.osgi.annotation.bundle.Export;
import org.osgi.annotation.versioning.Version;
