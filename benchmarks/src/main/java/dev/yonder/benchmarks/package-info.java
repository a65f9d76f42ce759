/** The {@code bench} command, and the programs that it runs in ranks. Those use the public API alone. */
@NullMarked
package dev.yonder.benchmarks;

import org.jspecify.annotations.NullMarked;
