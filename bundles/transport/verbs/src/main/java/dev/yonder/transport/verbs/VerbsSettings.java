package dev.yonder.transport.verbs;

import dev.yonder.spi.Units;
import java.io.IOException;
import java.util.Optional;
import java.util.function.Function;

/**
 * The settings that start with {@code transport.verbs.}.
 *
 * @param port a port's number, or {@link #ANY}
 * @param gid an index in the port's table, or {@link #ANY}
 * @param partition an InfiniBand partition key without its membership bit, or {@link #ANY}
 * @param ackTimeout a packet is sent again after 4.096 microseconds times 2 to this power
 */
record VerbsSettings(
        Optional<String> device, int port, int gid, int partition, int serviceLevel, int trafficClass, int ackTimeout) {
    static final int ANY = -1;

    static VerbsSettings read(Function<String, Optional<String>> settings) throws IOException {
        return new VerbsSettings(
                settings.apply("transport.verbs.device").filter(name -> !name.isEmpty()),
                number(settings, "transport.verbs.port", ANY, 1, 255),
                number(settings, "transport.verbs.gid", ANY, 0, 255),
                partition(settings),
                number(settings, "transport.verbs.serviceLevel", 0, 0, 15),
                number(settings, "transport.verbs.trafficClass", 0, 0, 255),
                ackExponent(settings));
    }

    VerbsSettings withPort(String name, int number) {
        return new VerbsSettings(Optional.of(name), number, gid, partition, serviceLevel, trafficClass, ackTimeout);
    }

    VerbsSettings withAckTimeout(int exponent) {
        return new VerbsSettings(device, port, gid, partition, serviceLevel, trafficClass, exponent);
    }

    private static int partition(Function<String, Optional<String>> settings) throws IOException {
        String key = "transport.verbs.partition";
        String text = settings.apply(key).orElse("");
        if (text.isEmpty()) {
            return ANY;
        }
        int value = text.matches("(?i)0x[0-9a-f]{1,4}") ? Integer.decode(text) & ~Partition.FULL_MEMBER : 0;
        if (value == 0) {
            throw new IOException(key + " is '" + text + "', but must be a partition key in hex, such as 0x8001");
        }
        return value;
    }

    /** Rounds the time up to one that an adapter has. */
    private static int ackExponent(Function<String, Optional<String>> settings) {
        String key = "transport.verbs.ackTimeout";
        long steps = Math.ceilDiv(
                Units.duration(key, settings.apply(key).orElse("500ms")).toNanos(), 4096);
        return Math.min(31, Long.SIZE - Long.numberOfLeadingZeros(steps - 1));
    }

    private static int number(
            Function<String, Optional<String>> settings, String key, int fallback, int least, int most)
            throws IOException {
        String text = settings.apply(key).orElse("");
        if (text.isEmpty()) {
            return fallback;
        }
        int value = text.matches("\\d{1,9}") ? Integer.parseInt(text) : -1;
        if (value < least || value > most) {
            throw new IOException(key + " is '" + text + "', but must be a whole number from " + least + " to " + most);
        }
        return value;
    }
}
