/** Transports, links, and the protocol that moves a stream to a new link. */
@NullMarked
package dev.yonder.core.link;

import org.jspecify.annotations.NullMarked;
