/** File reads and writes, singly or in batches, to and from host or GPU memory. */
@Export
@Version("1.0.0")
@NullMarked
package dev.yonder.storage;

import org.jspecify.annotations.NullMarked;
import org.osgi.annotation.bundle.Export;
import org.osgi.annotation.versioning.Version;
