/** Exposed and shared memory, its locks, copies and reductions. */
@NullMarked
package dev.yonder.core.memory;

import org.jspecify.annotations.NullMarked;
