package dev.yonder.internal;

import dev.yonder.Peer;
import org.osgi.annotation.versioning.ProviderType;

/** Yonder's peers implement this, so that a member can use one that another member in its JVM has given. */
@ProviderType
public interface LocatedPeer extends Peer {
    /** Returns where the member is found, in the core's own format. */
    byte[] location();
}
