/** The way of an operation: the direct lane or the ring, a route's queue, and its end. */
@Export(attribute = "x-internal:=true")
@Version("0.1.0")
@NullMarked
package dev.yonder.core.route;

import org.jspecify.annotations.NullMarked;
import org.osgi.annotation.bundle.Export;
import org.osgi.annotation.versioning.Version;
