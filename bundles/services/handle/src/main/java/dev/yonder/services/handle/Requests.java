package dev.yonder.services.handle;

/** The first byte of each kind of message to a registration's port. */
final class Requests {
    /** A {@link CallMessage}. */
    static final byte GET = 0;

    /** A {@link CallMessage}. */
    static final byte PUT = 1;

    /** For a {@link NoticeQueue}. */
    static final byte NOTICE = 2;

    /** A {@link FileRequest}. */
    static final byte READ = 3;

    private Requests() {}
}
