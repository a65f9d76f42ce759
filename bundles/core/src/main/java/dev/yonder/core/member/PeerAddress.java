package dev.yonder.core.member;

import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The transports that a member offers, and their addresses. Each change raises the version. Immutable. */
public record PeerAddress(long version, List<Offer> offers) {
    public static final PeerAddress EMPTY = new PeerAddress(0, List.of());
    public static final int MAX_OFFERS = 16;
    public static final int MAX_ADDRESS_BYTES = 512;

    /**
     * One open transport.
     *
     * @param instance differs for each transport that the member has opened
     * @param address in Base64
     */
    public record Offer(String name, long instance, String address) {}

    public @Nullable Offer find(String name) {
        return offers.stream()
                .filter(offer -> offer.name.equals(name))
                .findAny()
                .orElse(null);
    }

    /** Returns a form without white space. */
    public String encode() {
        StringBuilder text = new StringBuilder().append(version);
        offers.forEach(offer -> text.append(';')
                .append(offer.name)
                .append(',')
                .append(offer.instance)
                .append(',')
                .append(offer.address));
        return text.toString();
    }

    public static PeerAddress decode(String text) throws ProtocolException {
        String[] parts = text.split(";", MAX_OFFERS + 1);
        try {
            List<Offer> offers = new ArrayList<>();
            for (int i = 1; i < parts.length; i++) {
                String[] fields = parts[i].split(",", 3);
                if (fields.length != 3 || Base64.getDecoder().decode(fields[2]).length > MAX_ADDRESS_BYTES) {
                    throw new ProtocolException("a list of transports with a bad entry");
                }
                offers.add(new Offer(fields[0], Long.parseLong(fields[1]), fields[2]));
            }
            return new PeerAddress(Long.parseLong(parts[0]), List.copyOf(offers));
        } catch (IllegalArgumentException e) {
            throw new ProtocolException("a list of transports that cannot be read: " + e.getMessage());
        }
    }
}
