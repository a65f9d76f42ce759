/** {@code yonder dpu}. */
@NullMarked
package dev.yonder.launcher.dpu;

import org.jspecify.annotations.NullMarked;
