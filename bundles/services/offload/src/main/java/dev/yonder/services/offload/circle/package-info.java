/** Small jobs beside a rank's own: a host with one worker, or a domain. They use the core's ring, streams and swaps. */
@NullMarked
package dev.yonder.services.offload.circle;

import org.jspecify.annotations.NullMarked;
