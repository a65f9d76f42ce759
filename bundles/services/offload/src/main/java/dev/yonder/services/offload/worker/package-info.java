/** A worker's side: it takes commands from its meshes, and runs each plugin on a thread of its own. */
@NullMarked
package dev.yonder.services.offload.worker;

import org.jspecify.annotations.NullMarked;
