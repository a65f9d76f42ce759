/** The commands {@code bench rma} and {@code bench compare}: they start the jobs, alternate their rounds, and report. */
@NullMarked
package dev.yonder.benchmarks.compare;

import org.jspecify.annotations.NullMarked;
