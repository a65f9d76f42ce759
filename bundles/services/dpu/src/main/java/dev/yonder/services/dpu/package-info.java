/** Sets of processing-in-memory DPUs. */
@NullMarked
package dev.yonder.services.dpu;

import org.jspecify.annotations.NullMarked;
