/** The programs that {@code bench compare} runs to time open handles, and the client of Valkey beside them. */
@NullMarked
package dev.yonder.benchmarks.handles;

import org.jspecify.annotations.NullMarked;
