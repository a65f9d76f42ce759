package dev.yonder.transport.verbs;

import static dev.yonder.transport.verbs.Library.Function.IBV_QUERY_PKEY;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/**
 * An entry of a port's table of partition keys. Two ports can talk if their keys name one partition and either is a full member.
 *
 * @param key with its membership bit
 */
record Partition(int index, int key) {
    static final int FULL_MEMBER = 0x8000;

    /** The only one on Ethernet. */
    static final Partition DEFAULT = new Partition(0, 0xffff);

    /** Returns the port's first entry that the setting allows and that is a full member, or else its first limited one. */
    static Partition choose(Device device, int port, int tableLength, int wanted, MemorySegment scratch)
            throws IOException {
        List<Partition> seen = new ArrayList<>();
        for (int index = 0; index < tableLength; index++) {
            if ((int) device.library.call(IBV_QUERY_PKEY, device.context, port, index, scratch.address()) != 0) {
                continue;
            }
            Partition entry = new Partition(
                    index, Short.toUnsignedInt(scratch.get(JAVA_SHORT.withOrder(ByteOrder.BIG_ENDIAN), 0)));
            if (entry.matches(wanted) && isFullMember(entry.key)) {
                return entry;
            } else if (entry.matches(VerbsSettings.ANY)) {
                seen.add(entry);
            }
        }
        String where = Port.describe(device, port);
        return seen.stream()
                .filter(entry -> entry.matches(wanted))
                .findFirst()
                .orElseThrow(() -> new IOException(
                        seen.isEmpty()
                                ? where + " is in no partition"
                                : "transport.verbs.partition is %s, but %s has only %s"
                                        .formatted(
                                                text(wanted),
                                                where,
                                                seen.stream()
                                                        .map(entry -> text(entry.key))
                                                        .collect(Collectors.joining(", ")))));
    }

    private boolean matches(int wanted) {
        int partition = key & ~FULL_MEMBER;
        return partition != 0 && (wanted == VerbsSettings.ANY || partition == wanted);
    }

    private static boolean isFullMember(int key) {
        return (key & FULL_MEMBER) != 0;
    }

    /** Throws, with the reason, unless ports with these keys can talk. */
    static void requireShared(int own, int peers) throws IOException {
        boolean same = (own | FULL_MEMBER) == (peers | FULL_MEMBER);
        if (!same || !isFullMember(own | peers)) {
            throw new IOException("the partition keys %s here and %s at the peer %s; see transport.verbs.partition"
                    .formatted(text(own), text(peers), same ? "are both limited members" : "differ"));
        }
    }

    static String text(int key) {
        return "0x%04x".formatted(key);
    }
}
