/** {@code yonder info --check}: starts a job for each backend, and turns what its ranks say into a report. */
@NullMarked
package dev.yonder.launcher.check;

import org.jspecify.annotations.NullMarked;
