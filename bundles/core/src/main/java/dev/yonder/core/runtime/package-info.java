/** The OSGi component, the rank, and its leases. */
@NullMarked
package dev.yonder.core.runtime;

import org.jspecify.annotations.NullMarked;
