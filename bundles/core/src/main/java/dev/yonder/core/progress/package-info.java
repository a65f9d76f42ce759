/** The progress role, those who take it, and how they wait. */
@Export(attribute = "x-internal:=true")
@Version("0.1.0")
@NullMarked
package dev.yonder.core.progress;

import org.jspecify.annotations.NullMarked;
import org.osgi.annotation.bundle.Export;
import org.osgi.annotation.versioning.Version;
