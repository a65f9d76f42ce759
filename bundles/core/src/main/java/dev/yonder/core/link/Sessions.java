package dev.yonder.core.link;

import dev.yonder.core.Mesh;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** A mesh's sessions with outsiders, as its links use them. The caller holds the progress lock. */
public interface Sessions {
    /** Whether another session may open. */
    enum Room {
        NOW,
        /** An idle one is closing. */
        SOON,
        NONE
    }

    /** Returns the connection of the open session with a member, or null. */
    @Nullable
    Connection find(UUID member);

    /** Says whether there is room, and starts to make some if need be. */
    Room makeRoom();

    /** Opens a session with a member that has none. There is room. */
    Connection open(Mesh.Location member);

    /** Ends the session with a member that has begun another. */
    void supersede(UUID member);
}
