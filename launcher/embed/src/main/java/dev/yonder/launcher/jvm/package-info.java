/** Starts the JVM of a rank, a service or a worker: its options, its class path and a rank's main class. */
@NullMarked
package dev.yonder.launcher.jvm;

import org.jspecify.annotations.NullMarked;
