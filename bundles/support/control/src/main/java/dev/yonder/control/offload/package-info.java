/** The messages that an offload service, its clients and its workers exchange over control channels. */
@Export(attribute = "x-internal:=true")
@Version("0.1.0")
@NullMarked
package dev.yonder.control.offload;

import org.jspecify.annotations.NullMarked;
import org.osgi.annotation.bundle.Export;
import org.osgi.annotation.versioning.Version;
