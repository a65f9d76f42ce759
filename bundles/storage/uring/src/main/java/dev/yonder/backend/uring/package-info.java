/** File I/O on io_uring. */
@NullMarked
package dev.yonder.backend.uring;

import org.jspecify.annotations.NullMarked;
