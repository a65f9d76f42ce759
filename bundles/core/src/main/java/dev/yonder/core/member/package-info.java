/** Who is in the job, and who has failed. */
@Export(attribute = "x-internal:=true")
@Version("0.1.0")
@NullMarked
package dev.yonder.core.member;

import org.jspecify.annotations.NullMarked;
import org.osgi.annotation.bundle.Export;
import org.osgi.annotation.versioning.Version;
