/** {@code yonder bench dpu}. */
@NullMarked
package dev.yonder.launcher.bench.dpu;

import org.jspecify.annotations.NullMarked;
