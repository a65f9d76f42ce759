/** DPUs through the UPMEM host library. */
@NullMarked
package dev.yonder.backend.upmem;

import org.jspecify.annotations.NullMarked;
