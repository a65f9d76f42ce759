/** What the ranks of {@code yonder info --check} run. They have none of the command line's libraries. */
@NullMarked
package dev.yonder.launcher.check.rank;

import org.jspecify.annotations.NullMarked;
