/** Handles: memory as the core's regions, functions as calls to a port, and arrays spread over both. */
@NullMarked
package dev.yonder.services.handle;

import org.jspecify.annotations.NullMarked;
