/**
 * The stream between two ranks: frames over a run of bytes that is numbered from the job's start and outlives any link.
 * Everything here is used under the progress role.
 */
@Export(attribute = "x-internal:=true")
@Version("0.1.0")
@NullMarked
package dev.yonder.core.wire;

import org.jspecify.annotations.NullMarked;
import org.osgi.annotation.bundle.Export;
import org.osgi.annotation.versioning.Version;
