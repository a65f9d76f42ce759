/** A rank's side of {@code ctl}, {@code top}, {@code shell} and the deploy folder. */
@NullMarked
package dev.yonder.console;

import org.jspecify.annotations.NullMarked;
