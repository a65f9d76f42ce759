/** What every kind of backend implements. A backend is an OSGi service, and may come and go under load. */
@Export
@Version("1.1.0")
@NullMarked
package dev.yonder.spi;

import org.jspecify.annotations.NullMarked;
import org.osgi.annotation.bundle.Export;
import org.osgi.annotation.versioning.Version;
