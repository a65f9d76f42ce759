/** An application bundle, as a user would write one. */
@NullMarked
package dev.yonder.containers.app;

import org.jspecify.annotations.NullMarked;
