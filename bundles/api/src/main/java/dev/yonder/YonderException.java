package dev.yonder;

import java.util.Objects;
import java.util.OptionalInt;
import org.osgi.annotation.versioning.ProviderType;

/** Every failure that Yonder reports. */
@ProviderType
public class YonderException extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final ErrorCode code;
    private final int peer;

    /** A failure that concerns no peer. */
    public YonderException(ErrorCode code, String message) {
        this(code, message, -1);
    }

    /** A failure that concerns the peer with this world rank, or none if it is negative. */
    public YonderException(ErrorCode code, String message, int peer) {
        super(message);
        this.code = Objects.requireNonNull(code, "code");
        this.peer = peer;
    }

    /** Returns the kind of failure. */
    public final ErrorCode code() {
        return code;
    }

    /** Returns the world rank of the peer that failed or refused, if one did. */
    public final OptionalInt peer() {
        return peer < 0 ? OptionalInt.empty() : OptionalInt.of(peer);
    }

    @Override
    @SuppressWarnings("OverrideThrowableToString") // Stack traces show the code, and the message stays plain text.
    public String toString() {
        return getClass().getName() + ": " + code + ": " + getMessage();
    }
}
