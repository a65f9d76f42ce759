/** A host's side: services, workers and domains as a program sees them. */
@NullMarked
package dev.yonder.services.offload.host;

import org.jspecify.annotations.NullMarked;
