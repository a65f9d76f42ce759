/** TLS on links. */
@NullMarked
package dev.yonder.core.tls;

import org.jspecify.annotations.NullMarked;
