package dev.yonder.offload.internal;

/** A command to {@code rdmo} is a run of requests, each led by one of these bytes. */
public final class RdmoCommand {
    /** A range. Answered by its key. */
    public static final byte EXPOSE = 1;

    /** A key. */
    public static final byte WITHDRAW = 2;

    /** The cursor's key and offset, and the log's key, for the appends that follow in this command. */
    public static final byte LOG = 3;

    /** A length of four bytes, and the bytes. */
    public static final byte APPEND = 4;

    /** One entry of a scatter: key, offset, a length of four bytes, and the bytes. */
    public static final byte WRITE = 5;

    public static final byte FENCE = 6;
    public static final byte FLUSH = 7;

    private RdmoCommand() {}
}
