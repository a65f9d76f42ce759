package dev.yonder.core.collective;

import static java.nio.charset.StandardCharsets.UTF_8;

/** A kind of collective call, which matches only calls of the same name. Make it once and keep it. */
final class CallKind {
    final String name;
    final long digest;

    CallKind(String name) {
        this.name = name;
        long hash = 0;
        for (byte next : name.getBytes(UTF_8)) {
            hash = mix(hash, next);
        }
        digest = hash;
    }

    /** Adds a value to a digest. For either argument fixed, no two values of the other give one result. */
    static long mix(long digest, long value) {
        long mixed = (digest ^ value) * 0x9e37_79b9_7f4a_7c15L;
        return mixed ^ mixed >>> 29;
    }
}
