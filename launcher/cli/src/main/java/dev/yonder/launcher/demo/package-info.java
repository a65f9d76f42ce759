/** The {@code demo} command: runs the word count example, and swaps its transport from outside. */
@NullMarked
package dev.yonder.launcher.demo;

import org.jspecify.annotations.NullMarked;
