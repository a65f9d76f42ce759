package dev.yonder.transport.verbs;

import static dev.yonder.transport.verbs.Library.Function.IBV_QUERY_PORT;
import static dev.yonder.transport.verbs.Library.Function._IBV_QUERY_GID_EX;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.Inet4Address;
import java.net.InetAddress;
import org.jspecify.annotations.Nullable;

/** An active port of an adapter, and the GID that is used on it. Immutable. */
final class Port {
    private static final int MAX_GIDS = 256;

    final Device device;
    final int number;
    final boolean ethernet;
    final boolean needsGlobalHeader;
    final int lid;

    /** As an {@code ibv_mtu}. */
    final int mtu;

    final long maxMessageBytes;
    final int gidIndex;
    final byte[] gid;

    /** How well it suits the job; of several ports the one with the highest score is used. */
    final int score;

    /** Throws, with the reason, unless the port can be used. */
    Port(Device device, int number, VerbsSettings settings, InetAddress jobAddress) throws IOException {
        this.device = device;
        this.number = number;
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment scratch = arena.allocate(Abi.SCRATCH_BYTES, Long.BYTES);
            device.library.require("query " + this, IBV_QUERY_PORT, device.context, number, scratch.address());
            if (Abi.PORT_STATE.get(scratch, 0) != Abi.IBV_PORT_ACTIVE) {
                throw new IOException(this + " is not active");
            }
            ethernet = Abi.PORT_LINK_LAYER.get(scratch) == Abi.IBV_LINK_LAYER_ETHERNET;
            needsGlobalHeader = ethernet || (Abi.PORT_FLAGS.get(scratch) & Abi.IBV_QPF_GRH_REQUIRED) != 0;
            lid = Abi.PORT_LID.get(scratch);
            mtu = Abi.PORT_MTU.get(scratch, 0);
            maxMessageBytes = Math.min(Integer.toUnsignedLong(Abi.PORT_MAX_MESSAGE.get(scratch, 0)), 1 << 30);
            Entry entry = chooseGid(ethernet ? Abi.PORT_GIDS.get(scratch, 0) : 1, settings.gid(), jobAddress, scratch);
            gidIndex = entry.index;
            gid = entry.value;
            score = entry.score;
        }
    }

    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    private record Entry(int index, byte[] value, int score) {}

    private Entry chooseGid(int tableLength, int wanted, InetAddress jobAddress, MemorySegment scratch)
            throws IOException {
        int last = wanted == VerbsSettings.ANY ? Math.min(tableLength, MAX_GIDS) - 1 : wanted;
        Entry best = null;
        for (int index = Math.max(wanted, 0); index <= last; index++) {
            Entry entry = readGid(index, jobAddress, scratch);
            if (entry != null && (best == null || entry.score > best.score)) {
                best = entry;
            }
        }
        if (best == null) {
            throw new IOException(this + " has no GID"
                    + (wanted == VerbsSettings.ANY ? "" : " " + wanted + " (transport.verbs.gid)"));
        }
        return best;
    }

    private @Nullable Entry readGid(int index, InetAddress jobAddress, MemorySegment scratch) throws IOException {
        long error = device.library.call(
                _IBV_QUERY_GID_EX, device.context, number, index, scratch.address(), 0, Abi.GID_ENTRY.bytes());
        if ((int) error != 0) {
            return null;
        }
        byte[] value = Abi.GID_VALUE.get(scratch);
        boolean routable = Abi.GID_TYPE.get(scratch, 0) == Abi.IBV_GID_TYPE_ROCE_V2;
        return new Entry(index, value, score(ethernet, routable, InetAddress.getByAddress(value), jobAddress));
    }

    /** InfiniBand comes first. Then RoCE v2 before v1, and within each the job's own address, IPv4, and routable IPv6. */
    static int score(boolean ethernet, boolean version2, InetAddress gid, InetAddress jobAddress) {
        if (!ethernet) {
            return 8;
        }
        int byAddress = gid.equals(jobAddress) ? 3 : gid.isLinkLocalAddress() ? 0 : gid instanceof Inet4Address ? 2 : 1;
        return (version2 ? 4 : 0) + byAddress;
    }

    @Override
    public String toString() {
        return "port " + number + " of " + device.name;
    }
}
