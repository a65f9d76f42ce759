/** What runs in the ranks of {@code bench rma} and {@code bench compare}: Yonder's loops, and the bare ones that are their floors. */
@NullMarked
package dev.yonder.benchmarks.rma;

import org.jspecify.annotations.NullMarked;
