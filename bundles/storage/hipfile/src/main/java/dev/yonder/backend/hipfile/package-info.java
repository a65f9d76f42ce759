/** File I/O and GPU buffers on hipFile or cuFile. */
@NullMarked
package dev.yonder.backend.hipfile;

import org.jspecify.annotations.NullMarked;
