/** Communicators, collectives and tagged messages. */
@NullMarked
package dev.yonder.core.collective;

import org.jspecify.annotations.NullMarked;
