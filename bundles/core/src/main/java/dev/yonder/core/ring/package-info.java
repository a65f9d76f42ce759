/** The Disruptor ring, its operations, and the routes that take them from it. */
@NullMarked
package dev.yonder.core.ring;

import org.jspecify.annotations.NullMarked;
