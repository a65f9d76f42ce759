/** The TCP transport. */
@NullMarked
package dev.yonder.transport.tcp;

import org.jspecify.annotations.NullMarked;
