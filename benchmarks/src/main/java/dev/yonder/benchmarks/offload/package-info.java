/** {@code yonder bench offload}. */
@NullMarked
package dev.yonder.launcher.bench.offload;

import org.jspecify.annotations.NullMarked;
