package dev.yonder;

import java.util.OptionalInt;
import java.util.UUID;
import org.osgi.annotation.versioning.ProviderType;

/**
 * A member, as another member or itself sees it: a rank of this job, or an <i>outsider</i> that has the same key. Peers with the same
 * id are equal. Thread-safe.
 */
@ProviderType
public interface Peer {
    /** {@return 128 random bits, which no other member has} A process that starts again is another member. */
    UUID id();

    /** {@return its world rank in this job, which a successor may have taken over; or nothing for an outsider} */
    OptionalInt rank();

    /**
     * {@return the name of the transport that reaches it} It connects if need be.
     *
     * @throws YonderException {@code PEER_FAILED} or {@code NO_BACKEND} if none does
     */
    String transport();
}
