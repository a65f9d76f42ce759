/**
 * Handles: names for one rank's memory or functions, or for an array spread over many, that need no epoch.
 * All of it is thread-safe.
 */
@Export
@Version("1.1.0")
@NullMarked
package dev.yonder.handle;

import org.jspecify.annotations.NullMarked;
import org.osgi.annotation.bundle.Export;
import org.osgi.annotation.versioning.Version;
