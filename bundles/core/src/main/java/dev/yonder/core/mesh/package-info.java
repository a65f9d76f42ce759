/** Assembles a mesh, and connects it to the operating system. */
@NullMarked
package dev.yonder.core.mesh;

import org.jspecify.annotations.NullMarked;
