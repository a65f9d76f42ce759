/** The route to a peer: sends operations as frames, and serves the peer's. */
@NullMarked
package dev.yonder.core.route;

import org.jspecify.annotations.NullMarked;
