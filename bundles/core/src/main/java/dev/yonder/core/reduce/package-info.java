/** Reductions of many elements, by the Vector API where this JVM has it. */
@NullMarked
package dev.yonder.core.reduce;

import org.jspecify.annotations.NullMarked;
