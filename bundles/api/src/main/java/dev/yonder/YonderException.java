package dev.yonder;

import java.util.Objects;
import java.util.OptionalInt;
import org.osgi.annotation.versioning.ProviderType;

/** Every failure that Yonder reports. Programs and plugins may throw it too, but only Yonder extends it. */
@ProviderType
public class YonderException extends RuntimeException {
    private static final long serialVersionUID = 1;

    /** The kind of failure. */
    private final ErrorCode code;

    /** A world rank, or negative for none. */
    private final int peer;

    /**
     * A failure that concerns no peer.
     *
     * @param code the kind of failure
     * @param message the cause and the values, in words
     */
    public YonderException(ErrorCode code, String message) {
        this(code, message, -1);
    }

    /**
     * A failure that concerns the peer with this world rank, or none if it is negative.
     *
     * @param code the kind of failure
     * @param message the cause and the values, in words
     * @param peer a world rank, or a negative number
     */
    public YonderException(ErrorCode code, String message, int peer) {
        super(message);
        this.code = Objects.requireNonNull(code, "code");
        this.peer = peer;
    }

    /** {@return the kind of failure} */
    public final ErrorCode code() {
        return code;
    }

    /** {@return the world rank of the peer that failed or refused, if one did} */
    public final OptionalInt peer() {
        return peer < 0 ? OptionalInt.empty() : OptionalInt.of(peer);
    }

    @Override
    @SuppressWarnings("OverrideThrowableToString") // Stack traces show the code, and the message stays plain text.
    public String toString() {
        return getClass().getName() + ": " + code + ": " + getMessage();
    }
}
