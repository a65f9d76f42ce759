/** Joins a job through PMIx. */
@NullMarked
package dev.yonder.pmix;

import org.jspecify.annotations.NullMarked;
