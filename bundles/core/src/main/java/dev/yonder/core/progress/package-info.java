/** The progress lock, the progress thread, and waiting. */
@NullMarked
package dev.yonder.core.progress;

import org.jspecify.annotations.NullMarked;
