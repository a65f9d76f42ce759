/** Finding out that a peer has failed, making it so, and telling everyone. */
@NullMarked
package dev.yonder.core.failure;

import org.jspecify.annotations.NullMarked;
