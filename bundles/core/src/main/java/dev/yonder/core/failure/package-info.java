/** The failure detector, and the vote on suspects. */
@NullMarked
package dev.yonder.core.failure;

import org.jspecify.annotations.NullMarked;
