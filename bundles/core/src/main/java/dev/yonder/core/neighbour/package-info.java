/** The Unix socket over which the members of one host pass descriptors to each other. */
@NullMarked
package dev.yonder.core.neighbour;

import org.jspecify.annotations.NullMarked;
