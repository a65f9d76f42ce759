package dev.yonder.offload.internal;

/** The first byte of a command to {@code messaging}. Data is a range that the first byte announces, or the remaining bytes. */
public final class MessagingCommand {
    /** From the member's host: addressee, tag, data. */
    public static final byte SEND = 1;

    /** From the member's host: tag, mask, and with {@link #IN_BUFFER} a range. Answered by sender, tag, length, bytes. */
    public static final byte RECEIVE = 2;

    /** From another member: laid out as {@link #SEND}. */
    public static final byte DELIVER = 3;

    /** Added to the above when the data is in a buffer of the domain. */
    public static final byte IN_BUFFER = 0x10;

    /** The bytes before a message's data, and before an answer's. */
    public static final int HEADER_BYTES = 1 + 2 * Long.BYTES;

    public static final int ANSWER_BYTES = 3 * Long.BYTES;

    private MessagingCommand() {}
}
