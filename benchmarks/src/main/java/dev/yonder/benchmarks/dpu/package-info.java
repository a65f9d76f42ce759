/** {@code yonder bench dpu}. */
@NullMarked
package dev.yonder.benchmarks.dpu;

import org.jspecify.annotations.NullMarked;
