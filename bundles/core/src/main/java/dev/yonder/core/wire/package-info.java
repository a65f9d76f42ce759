/**
 * The stream between two ranks: frames over a run of bytes that is numbered from the job's start and outlives any link.
 * Everything here is used under the progress role.
 */
@NullMarked
package dev.yonder.core.wire;

import org.jspecify.annotations.NullMarked;
