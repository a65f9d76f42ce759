package dev.yonder.linux;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.HexFormat;

/** System calls on files. Each returns its result, or minus its {@code errno}. One thread at a time. */
public final class FileCalls {
    public static final int READ_ONLY = 0;
    public static final int WRITE_ONLY = 1;
    public static final int READ_WRITE = 2;
    public static final int CREATE = 0x40;
    public static final int EXCLUSIVE = 0x80;
    public static final int TRUNCATE = 0x200;
    public static final int NON_BLOCKING = Syscalls.NON_BLOCKING;
    public static final int DATA_SYNC = 0x1000;
    public static final int SYNC = 0x101000;
    public static final int DIRECT = Syscalls.X86 ? 0x4000 : 0x10000;
    public static final int NO_FOLLOW = Syscalls.X86 ? 0x20000 : 0x8000;
    public static final short READABLE = 1;
    public static final short WRITABLE = 4;

    static final int AT_FDCWD = -100;
    static final int NO_TERMINAL = 0x100;
    private static final int F_GETFL = 3;
    private static final int F_SETFL = 4;
    private static final int F_DUPFD_CLOEXEC = 1030;
    static final int SEEK_END = 2;
    /** How long a transfer waits for a stream, before it returns to its caller. */
    private static final long STREAM_WAIT_NS = 10_000_000;

    // Offsets in a struct stat, which starts with the device.
    private static final long STAT_INODE = 8;
    private static final long STAT_MODE = Syscalls.X86 ? 24 : 16;
    private static final long STAT_SIZE = 48;
    private static final long STAT_CHANGE_TIME = 104;

    private static final int FILE_TYPE_MASK = 0170000;
    private static final int REGULAR_FILE = 0100000;

    private final Syscalls system = new Syscalls();

    /** Opens a path of the default file system. A new file gets the permissions that the umask leaves. */
    public int open(Path path, int flags) {
        return open(bytesOf(path), flags);
    }

    /** As {@link #open(Path, int)}, with the {@link #bytesOf} a path that is opened often. */
    public int open(byte[] bytes, int flags) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment name = arena.allocate(bytes.length + 1L).copyFrom(MemorySegment.ofArray(bytes));
            long result;
            do {
                result = system.call(
                        Call.OPENAT, AT_FDCWD, name.address(), flags | NO_TERMINAL | Syscalls.CLOSE_ON_EXEC, 0666);
            } while (result == -Syscalls.EINTR);
            return (int) result;
        }
    }

    /** A path's text loses the bytes that are no characters, but its URI has them all. */
    public static byte[] bytesOf(Path path) {
        String escaped = path.toUri().getRawPath();
        // The URI of a folder, or of a link to one, gains a slash.
        int end = escaped.length() > 1 && escaped.endsWith("/") ? escaped.length() - 1 : escaped.length();
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        for (int at = 0; at < end; ) {
            boolean plain = escaped.charAt(at) != '%';
            bytes.write(plain ? escaped.charAt(at) : HexFormat.fromHexDigits(escaped, at + 1, at + 3));
            at += plain ? 1 : 3;
        }
        return bytes.toByteArray();
    }

    /** Returns the name by which an open file can be opened again, even after it was renamed or deleted. */
    public static Path pathOf(int descriptor) {
        return Path.of("/proc/self/fd/" + descriptor);
    }

    /** Returns a second descriptor of an open file, without {@link #NO_FOLLOW}, which would keep its {@link #pathOf} from opening. */
    public int duplicateFollowingLinks(int descriptor) {
        long flags = system.call(Call.FCNTL, descriptor, F_GETFL, 0, 0);
        return flags >= 0 && (flags & NO_FOLLOW) != 0
                ? open(pathOf(descriptor), (int) flags & ~NO_FOLLOW)
                : duplicate(descriptor);
    }

    public int duplicate(int descriptor) {
        return (int) system.call(Call.FCNTL, descriptor, F_DUPFD_CLOEXEC, 0, 0);
    }

    public long makeNonBlocking(int descriptor) {
        return system.call(Call.FCNTL, descriptor, F_SETFL, Syscalls.NON_BLOCKING, 0);
    }

    /** Returns the size of a file or block device; {@code ESPIPE} marks a stream. */
    public long size(int descriptor) {
        return system.call(Call.LSEEK, descriptor, 0, SEEK_END, 0);
    }

    /** What {@code fstat} says of a file. The change time is in nanoseconds since 1970. */
    public record Status(boolean isRegular, long device, long inode, long byteSize, long changeTimeNs) {}

    /** Unlike the other calls, it throws if it fails. */
    public Status status(int descriptor) throws IOException {
        MemorySegment stat = system.scratch;
        Syscalls.check(system.call(Call.FSTAT, descriptor, stat.address(), 0, 0), "fstat");
        return new Status(
                (stat.get(JAVA_INT, STAT_MODE) & FILE_TYPE_MASK) == REGULAR_FILE,
                stat.get(JAVA_LONG, 0),
                stat.get(JAVA_LONG, STAT_INODE),
                stat.get(JAVA_LONG, STAT_SIZE),
                stat.get(JAVA_LONG, STAT_CHANGE_TIME) * 1_000_000_000
                        + stat.get(JAVA_LONG, STAT_CHANGE_TIME + Long.BYTES));
    }

    public long setSize(int descriptor, long byteSize) {
        return system.call(Call.FTRUNCATE, descriptor, byteSize, 0, 0);
    }

    public long sync(int descriptor) {
        return system.call(Call.FSYNC, descriptor, 0, 0, 0);
    }

    /** Releases the descriptor whatever it returns. A network file system reports here the writes that it could not finish. */
    public long close(int descriptor) {
        long result = system.call(Call.CLOSE, descriptor, 0, 0, 0);
        return result == -Syscalls.EINTR ? 0 : result;
    }

    /**
     * Makes one read or write. A stream must be non-blocking; it has no offset, and gives {@code EAGAIN} unless it is soon ready.
     */
    public long transfer(boolean write, int descriptor, boolean stream, long offset, long address, long length) {
        if (stream) {
            system.awaitReady(descriptor, write ? WRITABLE : READABLE, STREAM_WAIT_NS);
            return system.call(write ? Call.WRITE : Call.READ, descriptor, address, length, 0);
        }
        if (write) {
            // It may report an earlier write's failure, and only once, so it is never made again.
            return system.call(Call.PWRITE, descriptor, address, length, offset);
        }
        long result = Syscalls.callBare(Call.PREAD, descriptor, address, length, offset);
        // Only a failure is worth the allocation that fetching errno costs, and a failed read can be made again.
        return result >= 0 ? result : system.call(Call.PREAD, descriptor, address, length, offset);
    }
}
