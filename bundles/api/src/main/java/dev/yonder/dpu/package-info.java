/** UPMEM's processing-in-memory DPUs, in hardware, in a simulator or in software. Start at {@link dev.yonder.dpu.DpuSet}. */
@Export
@Version("1.1.0")
@NullMarked
package dev.yonder.dpu;

import org.jspecify.annotations.NullMarked;
import org.osgi.annotation.bundle.Export;
import org.osgi.annotation.versioning.Version;
