/** Batch file I/O. */
@NullMarked
package dev.yonder.services.storage;

import org.jspecify.annotations.NullMarked;
