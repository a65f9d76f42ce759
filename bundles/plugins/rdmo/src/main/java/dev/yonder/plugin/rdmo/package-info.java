/** The plugin {@code rdmo}. */
@NullMarked
package dev.yonder.plugin.rdmo;

import org.jspecify.annotations.NullMarked;
