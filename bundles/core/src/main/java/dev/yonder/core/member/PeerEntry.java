package dev.yonder.core.member;

import dev.yonder.ErrorCode;
import dev.yonder.core.Fault;
import dev.yonder.core.Mesh;
import dev.yonder.settings.HostPort;

/**
 * What a route knows of its peer from the start. Immutable.
 *
 * @param serial {@link #OUTSIDER} for a member that is not in the table, as is its rank
 * @param name what errors and logs call it
 * @param address its transports as they were when it joined
 */
public record PeerEntry(int serial, int rank, String name, Mesh.Location location, PeerAddress address) {
    public static final int OUTSIDER = -1;

    public static PeerEntry outsider(Mesh.Location location) {
        String name = "member " + location.id() + " at " + HostPort.format(location.control());
        return new PeerEntry(OUTSIDER, OUTSIDER, name, location, PeerAddress.EMPTY);
    }

    public boolean isOutsider() {
        return serial == OUTSIDER;
    }

    /** Returns a fault that concerns this peer. */
    public Fault fault(ErrorCode code, String text) {
        return new Fault(code, text, rank, serial);
    }

    public Fault fault(Fault cause) {
        return fault(cause.code(), cause.text());
    }

    /** Says whether it may use a region or a port. */
    public boolean reaches(long id) {
        return id < 0 || !isOutsider();
    }
}
