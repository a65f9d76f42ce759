/** Programs for the software DPU, written in Java. */
@Export
@Version("1.1.0")
@NullMarked
package dev.yonder.dpu.kernel;

import org.jspecify.annotations.NullMarked;
import org.osgi.annotation.bundle.Export;
import org.osgi.annotation.versioning.Version;
