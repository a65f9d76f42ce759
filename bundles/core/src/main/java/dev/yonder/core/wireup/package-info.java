/** How a job's ranks exchange their addresses and key. */
@NullMarked
package dev.yonder.core.wireup;

import org.jspecify.annotations.NullMarked;
