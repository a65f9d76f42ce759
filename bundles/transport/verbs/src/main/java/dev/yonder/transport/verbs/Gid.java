package dev.yonder.transport.verbs;

import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;

/**
 * A port's global address. On InfiniBand the prefix names its subnet. Where subnets are joined by routers, the prefix is
 * {@code fec0:0:LID:subnet}, and that LID leads to the port from the other subnets.
 */
record Gid(long prefix, long id) {
    private static final long SITE_LOCAL = 0xfec00000L;
    private static final long ROUTED_LID_BITS = 0xffff0000L;

    /** The first bytes of the id in the alias that a subnet manager gives a port for routing. */
    private static final long ALIAS_ID = 0x001405;

    static Gid read(ByteBuffer bytes) {
        return new Gid(bytes.getLong(), bytes.getLong());
    }

    byte[] bytes() {
        return ByteBuffer.allocate(Abi.Gid.BYTES).putLong(prefix).putLong(id).array();
    }

    /** Returns the IP address that it is on Ethernet. */
    InetAddress address() throws UnknownHostException {
        return InetAddress.getByAddress(bytes());
    }

    private boolean isSiteLocal() {
        return prefix >>> Integer.SIZE == SITE_LOCAL;
    }

    long subnet() {
        return isSiteLocal() ? prefix & ~ROUTED_LID_BITS : prefix;
    }

    /** Returns 0 if it has none. */
    int routedLid() {
        return isSiteLocal() ? (int) ((prefix & ROUTED_LID_BITS) >>> Short.SIZE) : 0;
    }

    boolean isRoutedAlias() {
        return routedLid() != 0 && id >>> 40 == ALIAS_ID;
    }
}
