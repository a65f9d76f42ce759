/** {@code yonder bench offload}. */
@NullMarked
package dev.yonder.benchmarks.offload;

import org.jspecify.annotations.NullMarked;
