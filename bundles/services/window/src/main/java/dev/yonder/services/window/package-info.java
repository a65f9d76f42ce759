/** Windows: their making, epochs, locks and notifications, over the core's regions and messages. */
@NullMarked
package dev.yonder.services.window;

import org.jspecify.annotations.NullMarked;
