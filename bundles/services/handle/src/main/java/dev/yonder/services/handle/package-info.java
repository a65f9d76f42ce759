/** Implements handles: memory is a region of the core, functions are calls to a port, and arrays use both. */
@NullMarked
package dev.yonder.services.handle;

import org.jspecify.annotations.NullMarked;
