/** Implements windows on the core's regions and messages. Start reading at {@code RankWindow}. */
@NullMarked
package dev.yonder.services.window;

import org.jspecify.annotations.NullMarked;
