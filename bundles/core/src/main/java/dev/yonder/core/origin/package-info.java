/** Where an operation starts: its checks, the direct lane, and publication to the ring. */
@NullMarked
package dev.yonder.core.origin;

import org.jspecify.annotations.NullMarked;
