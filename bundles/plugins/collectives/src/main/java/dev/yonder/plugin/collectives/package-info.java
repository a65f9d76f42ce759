/** The plugin {@code collectives}. */
@NullMarked
package dev.yonder.plugin.collectives;

import org.jspecify.annotations.NullMarked;
