package dev.yonder.backend.hipfile;

/** The sizes and field offsets of the structs that {@code hipfile.h} and {@code cufile.h} share, on 64-bit Linux. */
final class Layouts {
    static final long DESCR_BYTES = 24;
    static final long DESCR_TYPE = 0;
    static final long DESCR_FD = 8;
    static final int TYPE_POSIX_FD = 1;

    static final long PARAMS_BYTES = 64;
    static final long PARAMS_MODE = 0;
    static final long PARAMS_BASE = 8;
    static final long PARAMS_FILE_OFFSET = 16;
    static final long PARAMS_BASE_OFFSET = 24;
    static final long PARAMS_SIZE = 32;
    static final long PARAMS_HANDLE = 40;
    static final long PARAMS_OPCODE = 48;
    static final long PARAMS_COOKIE = 56;
    static final int MODE_BATCH = 1;
    static final int OPCODE_READ = 0;
    static final int OPCODE_WRITE = 1;

    static final long EVENT_BYTES = 24;
    static final long EVENT_COOKIE = 0;
    static final long EVENT_STATUS = 8;
    static final long EVENT_RESULT = 16;
    static final int STATUS_WAITING = 1;
    static final int STATUS_PENDING = 2;
    static final int STATUS_COMPLETE = 16;
    static final int STATUS_FAILED = 64;

    private Layouts() {}
}
