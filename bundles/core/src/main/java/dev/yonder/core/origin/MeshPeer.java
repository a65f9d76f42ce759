package dev.yonder.core.origin;

import dev.yonder.ErrorCode;
import dev.yonder.Peer;
import dev.yonder.YonderException;
import dev.yonder.core.Mesh;
import dev.yonder.core.member.PeerEntry;
import dev.yonder.core.route.Routes;
import dev.yonder.internal.LocatedPeer;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** The one implementation of a peer. It holds no route, so keeping it costs little. Immutable. */
public final class MeshPeer implements LocatedPeer {
    private final Routes routes;
    private final Mesh.Location location;

    public MeshPeer(Routes routes, Mesh.Location location) {
        this.routes = routes;
        this.location = location;
    }

    /** Returns where a peer that Yonder made is found, or throws INVALID_ARGUMENT. */
    public static Mesh.Location locationOf(Peer peer) {
        if (Objects.requireNonNull(peer, "peer") instanceof LocatedPeer known) {
            return Mesh.Location.read(ByteBuffer.wrap(known.location()));
        }
        throw new YonderException(ErrorCode.INVALID_ARGUMENT, peer + " is not one of Yonder's peers");
    }

    @Override
    public byte[] location() {
        ByteBuffer bytes = ByteBuffer.allocate(Mesh.Location.BYTES);
        location.write(bytes);
        return bytes.array();
    }

    @Override
    public UUID id() {
        return location.id();
    }

    @Override
    public OptionalInt rank() {
        int serial = routes.peers.serialOf(id());
        return serial == PeerEntry.OUTSIDER ? OptionalInt.empty() : OptionalInt.of(routes.peers.rank(serial));
    }

    @Override
    public String transport() {
        return new RouteTarget(routes.to(location)).transport();
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Peer that && id().equals(that.id());
    }

    @Override
    public int hashCode() {
        return id().hashCode();
    }

    @Override
    public String toString() {
        int serial = routes.peers.serialOf(id());
        return serial == PeerEntry.OUTSIDER ? PeerEntry.outsider(location).name() : routes.peers.name(serial);
    }
}
