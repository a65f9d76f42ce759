/** The commands that start and operate jobs, and what all commands share. */
@NullMarked
package dev.yonder.launcher.cli;

import org.jspecify.annotations.NullMarked;
