/** The messages between hosts and workers. */
@NullMarked
package dev.yonder.services.offload.protocol;

import org.jspecify.annotations.NullMarked;
