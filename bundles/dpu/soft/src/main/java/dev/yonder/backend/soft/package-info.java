/** A DPU device in software. */
@NullMarked
package dev.yonder.backend.soft;

import org.jspecify.annotations.NullMarked;
