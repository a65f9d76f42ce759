/** What {@code Yonder.join()} does in a plain program: it runs the bundles in an embedded Felix. */
@NullMarked
package dev.yonder.launcher.embed;

import org.jspecify.annotations.NullMarked;
