/** The page that Prometheus scrapes. */
@NullMarked
package dev.yonder.prometheus;

import org.jspecify.annotations.NullMarked;
