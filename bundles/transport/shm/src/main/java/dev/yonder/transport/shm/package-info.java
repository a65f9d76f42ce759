/** The shared-memory transport. */
@NullMarked
package dev.yonder.transport.shm;

import org.jspecify.annotations.NullMarked;
