/** Delivers messages to ports, and matches replies to calls. */
@NullMarked
package dev.yonder.core.port;

import org.jspecify.annotations.NullMarked;
