/**
 * What the core offers to the services that implement the models. It is the core's only exported package, and internal to
 * Yonder. A service starts from a {@link dev.yonder.core.Lease}. Unless a method says otherwise, any thread may call it, but
 * not while it holds the {@linkplain dev.yonder.core.Progress progress lock}.
 */
@Export(attribute = "x-internal:=true")
@Version("0.1.0")
@NullMarked
package dev.yonder.core;

import org.jspecify.annotations.NullMarked;
import org.osgi.annotation.bundle.Export;
import org.osgi.annotation.versioning.Version;
