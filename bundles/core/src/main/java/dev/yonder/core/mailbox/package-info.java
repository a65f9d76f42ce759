/** The memory through which collective steps and tagged messages pass. */
@NullMarked
package dev.yonder.core.mailbox;

import org.jspecify.annotations.NullMarked;
