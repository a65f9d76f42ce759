/** The core's life in an OSGi framework: joining, leases, backends and the control port. */
@NullMarked
package dev.yonder.core.runtime;

import org.jspecify.annotations.NullMarked;
