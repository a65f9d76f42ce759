/** The failure detector. */
@NullMarked
package dev.yonder.core.failure;

import org.jspecify.annotations.NullMarked;
