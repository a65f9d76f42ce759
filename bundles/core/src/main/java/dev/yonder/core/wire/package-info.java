/** Frames, and the resumable stream that carries them. */
@NullMarked
package dev.yonder.core.wire;

import org.jspecify.annotations.NullMarked;
