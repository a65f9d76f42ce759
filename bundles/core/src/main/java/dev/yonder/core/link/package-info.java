/** Which link carries the stream to each peer: transports, handshakes, swaps and resumption. Under the role unless noted. */
@NullMarked
package dev.yonder.core.link;

import org.jspecify.annotations.NullMarked;
