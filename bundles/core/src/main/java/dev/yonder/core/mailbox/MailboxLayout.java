package dev.yonder.core.mailbox;

/**
 * The memory in which one rank receives from one peer. Only that peer and the holder of the owner's progress lock write it.
 *
 * <pre>
 * 0     1 while the owner asks to be woken
 * 128   how many of the owner's fragments the peer has read, as the peer stored it      136   the same, as a frame said
 * 256   slots, used round-robin, one for each fragment
 * ...   a ring of the payloads that do not fit their slots
 *
 * slot:    0 header   8 context   16 key   24 a short payload
 * header:  bits 0-20 the payload's offset, 21-37 its length, 38-40 the kind, 41-47 flags, 48-63 the fragment's number plus one
 * </pre>
 *
 * <p>The header is stored last. It names the fragment, so fragments may arrive in any order and by a store or in a frame.
 */
public final class MailboxLayout {
    /** The longest payload. */
    public static final int MAX_FRAGMENT_BYTES = 64 << 10;

    static final long ASLEEP = 0;
    static final long CREDIT_STORED = 128;
    static final long CREDIT_SENT = 136;
    static final int SLOTS = 512;
    static final long CONTEXT = 8;
    static final long KEY = 16;
    static final long INLINE = 24;
    static final long LINE = 64;
    static final long INLINE_BYTES = LINE - INLINE;

    private static final long FIRST_SLOT = 256;

    static final long RING = FIRST_SLOT + SLOTS * LINE;

    private static final long MIN_RING_BYTES = 4 * MAX_FRAGMENT_BYTES;
    private static final long MAX_RING_BYTES = 1 << 20;

    /** What a rank's rings come to, up to the number of ranks at which they are smallest. */
    private static final long ALL_RINGS_BYTES = 16 << 20;

    private MailboxLayout() {}

    /** Returns the size of each ring in a job, which is a power of two. */
    public static long ringBytes(int ranks) {
        return Math.clamp(Long.highestOneBit(ALL_RINGS_BYTES / ranks), MIN_RING_BYTES, MAX_RING_BYTES);
    }

    public static long byteSize(long ringBytes) {
        return RING + ringBytes;
    }

    /** Takes a fragment's number, or its header's stamp less one. */
    static long slot(long number) {
        return FIRST_SLOT + (number & (SLOTS - 1)) * LINE;
    }

    static long header(long number, int kindAndFlags, long offset, int length) {
        return (number + 1) << 48 | (long) kindAndFlags << 38 | (long) length << 21 | offset;
    }

    static boolean isHeaderOf(long header, long number) {
        return (char) (header >>> 48) == (char) (number + 1);
    }

    static long slotOf(long header) {
        return slot((header >>> 48) - 1);
    }

    public static long offsetOf(long header) {
        return header & 0x1f_ffff;
    }

    static int lengthOf(long header) {
        return (int) (header >>> 21) & 0x1_ffff;
    }

    static int kindAndFlagsOf(long header) {
        return (int) (header >>> 38) & 0x3ff;
    }

    /** Says whether a peer's header keeps its payload in its own slot or in the ring. */
    static boolean isInBounds(long header, long ringBytes) {
        long offset = offsetOf(header);
        int length = lengthOf(header);
        return length <= INLINE_BYTES
                ? offset == slotOf(header) + INLINE
                : length <= MAX_FRAGMENT_BYTES && offset >= RING && offset + length <= byteSize(ringBytes);
    }
}
