/** The registered backends, and the routes to storage and DPU backends. */
@NullMarked
package dev.yonder.core.backend;

import org.jspecify.annotations.NullMarked;
