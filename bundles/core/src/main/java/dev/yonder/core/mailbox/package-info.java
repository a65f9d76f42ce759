/** The mailboxes that carry the steps of collectives and tagged messages between two ranks. */
@Export(attribute = "x-internal:=true")
@Version("0.1.0")
@NullMarked
package dev.yonder.core.mailbox;

import org.jspecify.annotations.NullMarked;
import org.osgi.annotation.bundle.Export;
import org.osgi.annotation.versioning.Version;
