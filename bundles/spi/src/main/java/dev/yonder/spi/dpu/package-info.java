/** What a DPU backend implements: a {@code JobBackend<DpuJob>} whose runner is a {@link dev.yonder.spi.dpu.DriverRunner}. */
@Export
@Version("1.1.0")
@NullMarked
package dev.yonder.spi.dpu;

import org.jspecify.annotations.NullMarked;
import org.osgi.annotation.bundle.Export;
import org.osgi.annotation.versioning.Version;
