/** The RDMA transport, on libibverbs. */
@NullMarked
package dev.yonder.transport.verbs;

import org.jspecify.annotations.NullMarked;
