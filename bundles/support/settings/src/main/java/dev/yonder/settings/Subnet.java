package dev.yonder.settings;

import java.math.BigInteger;
import java.net.InetAddress;

/** The addresses that share their first {@code bits} with this one, which need not be the lowest. */
public record Subnet(InetAddress address, int bits) {
    /** Reads {@code ADDRESS/BITS}, or an address alone. Never asks a name server. */
    public static Subnet parse(String text) {
        String[] parts = text.split("/", 2);
        InetAddress address = InetAddress.ofLiteral(parts[0]);
        int most = address.getAddress().length * Byte.SIZE;
        int bits = parts.length == 1 ? most : Integer.parseInt(parts[1]);
        if (bits < 0 || bits > most) {
            throw new IllegalArgumentException(text + " has a prefix outside 0 to " + most);
        }
        return new Subnet(address, bits);
    }

    public boolean contains(InetAddress other) {
        byte[] own = address.getAddress();
        BigInteger difference = new BigInteger(1, own).xor(new BigInteger(1, other.getAddress()));
        return other.getAddress().length == own.length && difference.bitLength() <= own.length * Byte.SIZE - bits;
    }

    @Override
    public String toString() {
        return address.getHostAddress() + "/" + bits;
    }
}
