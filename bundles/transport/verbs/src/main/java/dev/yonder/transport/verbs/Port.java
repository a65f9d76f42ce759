package dev.yonder.transport.verbs;

import static dev.yonder.transport.verbs.Library.Function.IBV_QUERY_PORT;
import static dev.yonder.transport.verbs.Library.Function._IBV_QUERY_GID_EX;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** An active port of an adapter as it was at one time, and the GID and partition that are used on it. Immutable. */
final class Port {
    private static final int MAX_GIDS = 256;
    private static final int INFINIBAND_SCORE = 8;

    final Device device;
    final int number;
    final boolean ethernet;
    final boolean needsGlobalHeader;
    final int lid;

    /** As an {@code ibv_mtu}. */
    final int mtu;

    final long maxMessageBytes;
    final Partition partition;
    final int gidIndex;
    final Gid gid;

    /** The id in its first GID, which IP over InfiniBand has in its hardware address. */
    final long guid;

    /** How well its kind and its GID suit the job. */
    final int score;

    /** Throws, with the reason, unless the port can be used. */
    Port(Device device, int number, VerbsSettings settings, InetAddress jobAddress) throws IOException {
        this.device = device;
        this.number = number;
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment attributes = arena.allocate(Abi.SCRATCH_BYTES, Long.BYTES);
            device.library.require("query " + this, IBV_QUERY_PORT, device.context, number, attributes.address());
            if (Abi.PORT_STATE.get(attributes, 0) != Abi.IBV_PORT_ACTIVE) {
                throw new IOException(this + " is not active");
            }
            ethernet = Abi.PORT_LINK_LAYER.get(attributes) == Abi.IBV_LINK_LAYER_ETHERNET;
            needsGlobalHeader = ethernet || (Abi.PORT_FLAGS.get(attributes) & Abi.IBV_QPF_GRH_REQUIRED) != 0;
            lid = Abi.PORT_LID.get(attributes);
            mtu = Abi.PORT_MTU.get(attributes, 0);
            maxMessageBytes = Math.min(Integer.toUnsignedLong(Abi.PORT_MAX_MESSAGE.get(attributes, 0)), 1 << 30);
            if (maxMessageBytes < Credits.SLOT_BYTES) {
                throw new IOException(
                        "%s reports messages of at most %d bytes, and %d are needed; a newer kernel may fix that"
                                .formatted(this, maxMessageBytes, Credits.SLOT_BYTES));
            }

            MemorySegment scratch = arena.allocate(Abi.SCRATCH_BYTES, Long.BYTES);
            partition = ethernet
                    ? Partition.DEFAULT
                    : Partition.choose(
                            device, number, Abi.PORT_PARTITIONS.get(attributes), settings.partition(), scratch);
            Entry entry = chooseGid(Abi.PORT_GIDS.get(attributes, 0), settings.gid(), jobAddress, scratch);
            gidIndex = entry.index;
            gid = entry.value;
            score = ethernet ? entry.score : INFINIBAND_SCORE;
            Entry first = ethernet ? null : readGid(0, jobAddress, scratch);
            guid = first == null ? 0 : first.value.id();
        }
    }

    private record Entry(int index, Gid value, int score) {}

    /** On InfiniBand the first GID is the port's own, and the second may be its alias for other subnets. */
    private Entry chooseGid(int tableLength, int wanted, InetAddress jobAddress, MemorySegment scratch)
            throws IOException {
        int last = wanted == VerbsSettings.ANY ? Math.min(tableLength, ethernet ? MAX_GIDS : 2) - 1 : wanted;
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
        Gid value = Gid.read(ByteBuffer.wrap(Abi.GID_VALUE.get(scratch)));
        if (!ethernet) {
            return new Entry(index, value, value.isRoutedAlias() ? 1 : 0);
        }
        boolean version2 = Abi.GID_TYPE.get(scratch, 0) == Abi.IBV_GID_TYPE_ROCE_V2;
        return new Entry(index, value, roceScore(version2, value.address(), jobAddress));
    }

    /** RoCE v2 comes before v1, and within each the job's own address, IPv4, and routable IPv6. */
    static int roceScore(boolean version2, InetAddress gid, InetAddress jobAddress) {
        int byAddress = gid.equals(jobAddress) ? 3 : gid.isLinkLocalAddress() ? 0 : gid instanceof Inet4Address ? 2 : 1;
        return (version2 ? 4 : 0) + byAddress;
    }

    /** Returns the name of its kind of fabric. */
    String kind() {
        return ethernet ? (score >= 4 ? "RoCE v2" : "RoCE v1") : "InfiniBand";
    }

    static String describe(Device device, int number) {
        return "port " + number + " of " + device.name;
    }

    @Override
    public String toString() {
        return describe(device, number);
    }
}
