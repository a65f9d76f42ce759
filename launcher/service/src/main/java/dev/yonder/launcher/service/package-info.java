/** The offload service, which is a plain Java daemon, and the main class of its workers. */
@NullMarked
package dev.yonder.launcher.service;

import org.jspecify.annotations.NullMarked;
