/** The plugin {@code messaging}. */
@NullMarked
package dev.yonder.plugin.messaging;

import org.jspecify.annotations.NullMarked;
