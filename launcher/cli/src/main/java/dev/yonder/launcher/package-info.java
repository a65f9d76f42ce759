/** The command line's entry. Nothing in or below this package is API. */
@NullMarked
package dev.yonder.launcher;

import org.jspecify.annotations.NullMarked;
