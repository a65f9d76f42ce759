/** File I/O on plain threads. */
@NullMarked
package dev.yonder.backend.threads;

import org.jspecify.annotations.NullMarked;
