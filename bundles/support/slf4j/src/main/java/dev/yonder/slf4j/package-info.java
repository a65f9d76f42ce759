/** A copy of SLF4J for one framework, with a provider of its own, so that the program's SLF4J is left alone. */
@NullMarked
package dev.yonder.slf4j;

import org.jspecify.annotations.NullMarked;
