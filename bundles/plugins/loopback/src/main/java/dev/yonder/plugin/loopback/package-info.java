/** The plugin {@code loopback}. */
@NullMarked
package dev.yonder.plugin.loopback;

import org.jspecify.annotations.NullMarked;
