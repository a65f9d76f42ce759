/** Operations that an RDMA adapter carries out. */
@NullMarked
package dev.yonder.core.rdma;

import org.jspecify.annotations.NullMarked;
