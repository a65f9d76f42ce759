/** An interpreter of UPMEM's instruction set. It knows memories and instructions, and nothing of files or threads. */
@NullMarked
package dev.yonder.backend.soft.processor;

import org.jspecify.annotations.NullMarked;
