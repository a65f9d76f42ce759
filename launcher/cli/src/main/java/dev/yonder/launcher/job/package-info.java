/** Starts the ranks of a job as processes, and controls the ranks of running jobs. */
@NullMarked
package dev.yonder.launcher.job;

import org.jspecify.annotations.NullMarked;
