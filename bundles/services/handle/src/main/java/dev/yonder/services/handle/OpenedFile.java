package dev.yonder.services.handle;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.linux.FileCalls;
import dev.yonder.linux.Syscalls;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;

/** A registered file that is open for one request, in its owner or in a neighbour. One thread at a time. */
final class OpenedFile implements AutoCloseable {
    final int descriptor;

    private final FileCalls calls;
    private final String label;

    /** Takes over a descriptor. The label is what errors call the file. */
    OpenedFile(int descriptor, String label) {
        this(new FileCalls(), descriptor, label);
    }

    private OpenedFile(FileCalls calls, int descriptor, String label) {
        this.calls = calls;
        this.descriptor = descriptor;
        this.label = label;
    }

    /**
     * Opens it for reading.
     *
     * @param name the path as the kernel takes it
     * @param whenMissing the code if there is no such file
     */
    static OpenedFile open(Path path, byte[] name, ErrorCode whenMissing) {
        FileCalls calls = new FileCalls();
        // Without the flag, a pipe in its place would block.
        int result = calls.open(name, FileCalls.READ_ONLY | FileCalls.NON_BLOCKING);
        if (result < 0) {
            throw new YonderException(
                    result == -Syscalls.ENOENT ? whenMissing : ErrorCode.IO_FAILED,
                    "cannot open " + path + ": " + Syscalls.errorText(-result));
        }
        return new OpenedFile(calls, result, path.toString());
    }

    /** What tells one state of one file from any other. */
    record State(boolean isRegular, long byteSize, long stamp) {}

    State state() {
        try {
            FileCalls.Status status = calls.status(descriptor);
            long stamp =
                    mix(mix(mix(mix(0, status.device()), status.inode()), status.changeTimeNs()), status.byteSize());
            return new State(status.isRegular(), status.byteSize(), stamp);
        } catch (IOException e) {
            throw new YonderException(ErrorCode.IO_FAILED, "cannot examine " + label + ": " + e.getMessage());
        }
    }

    private static long mix(long mixed, long next) {
        return Long.rotateLeft((mixed ^ next) * 0x9e3779b97f4a7c15L, 29);
    }

    /** Throws NOT_FOUND unless it is as it was registered. After a read, that shows that the read met no change. */
    void check(long stamp) {
        if (state().stamp != stamp) {
            throw changed();
        }
    }

    private YonderException changed() {
        return new YonderException(
                ErrorCode.NOT_FOUND, label + " has been changed or replaced since it was registered");
    }

    /** Fills native memory that the caller keeps alive. */
    void read(long offset, MemorySegment into) {
        for (long done = 0; done < into.byteSize(); ) {
            long count = calls.transfer(
                    false, descriptor, false, offset + done, into.address() + done, into.byteSize() - done);
            if (count == 0) {
                throw changed();
            } else if (count < 0 && count != -Syscalls.EINTR) {
                throw new YonderException(
                        ErrorCode.IO_FAILED, "cannot read " + label + ": " + Syscalls.errorText((int) -count));
            }
            done += Math.max(count, 0);
        }
    }

    @Override
    public void close() {
        calls.close(descriptor);
    }
}
