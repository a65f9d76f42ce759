/** The offload service, which is a plain Java daemon, the main class of its workers, and their commands. */
@NullMarked
package dev.yonder.launcher.offload;

import org.jspecify.annotations.NullMarked;
