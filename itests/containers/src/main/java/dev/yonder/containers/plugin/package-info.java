/** The plugin that the test packs into the application bundle. */
@NullMarked
package dev.yonder.containers.plugin;

import org.jspecify.annotations.NullMarked;
