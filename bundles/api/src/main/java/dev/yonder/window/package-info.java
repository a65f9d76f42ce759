/**
 * Windows: memory that the ranks of a communicator read, write and update without the owner taking part.
 * All of it is thread-safe.
 */
@Export
@Version("1.1.0")
@NullMarked
package dev.yonder.window;

import org.jspecify.annotations.NullMarked;
import org.osgi.annotation.bundle.Export;
import org.osgi.annotation.versioning.Version;
