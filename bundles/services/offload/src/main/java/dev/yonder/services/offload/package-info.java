/** Offload services, workers and domains. */
@NullMarked
package dev.yonder.services.offload;

import org.jspecify.annotations.NullMarked;
