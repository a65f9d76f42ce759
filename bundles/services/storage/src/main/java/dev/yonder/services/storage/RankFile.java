package dev.yonder.services.storage;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.DSYNC;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.SPARSE;
import static java.nio.file.StandardOpenOption.SYNC;
import static java.nio.file.StandardOpenOption.TRUNCATE_EXISTING;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import dev.yonder.core.Lease;
import dev.yonder.core.Progress;
import dev.yonder.core.Promise;
import dev.yonder.internal.SingleClose;
import dev.yonder.linux.FileCalls;
import dev.yonder.linux.Syscalls;
import dev.yonder.spi.storage.OpenFile;
import dev.yonder.storage.FileOption;
import dev.yonder.storage.Status;
import dev.yonder.storage.StorageBuffer;
import dev.yonder.storage.StorageFile;
import java.lang.foreign.MemorySegment;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** An open file. With direct I/O it has two descriptors, and unaligned I/O uses the cached one. */
final class RankFile implements StorageFile, RankStorage.Resource {
    /** Direct I/O is in whole pages, so that it never shares one with a neighbour's cached I/O. */
    static final int BLOCK = 4096;

    private static final Map<OpenOption, Integer> FLAGS = Map.ofEntries(
            Map.entry(READ, 0),
            Map.entry(WRITE, 0),
            Map.entry(SPARSE, 0),
            Map.entry(FileOption.DIRECT, 0),
            Map.entry(CREATE, FileCalls.CREATE),
            Map.entry(CREATE_NEW, FileCalls.CREATE | FileCalls.EXCLUSIVE),
            Map.entry(TRUNCATE_EXISTING, FileCalls.TRUNCATE),
            Map.entry(SYNC, FileCalls.SYNC),
            Map.entry(DSYNC, FileCalls.DATA_SYNC),
            Map.entry(LinkOption.NOFOLLOW_LINKS, FileCalls.NO_FOLLOW));
    private static final Progress.Blocker READING = new Progress.Blocker("a read", "storage");
    private static final Progress.Blocker WRITING = new Progress.Blocker("a write", "storage");

    private static final int CHANGING_FLAGS = FileCalls.CREATE | FileCalls.EXCLUSIVE | FileCalls.TRUNCATE;

    final RankStorage storage;
    final UseCount uses;
    final OpenFile cached;
    final @Nullable OpenFile direct;
    /** For a pipe, measures how long it has accepted no data. */
    final StallTimer stall = new StallTimer();

    private final UnreportedWrites unreported = new UnreportedWrites();
    private final SingleClose closing = new SingleClose();
    /** Serialises syncs. The kernel reports a lost write to only one, which must record it before another returns. */
    private final Lock syncing = new ReentrantLock();

    private final Lease lease;
    private final boolean readable;
    private final boolean writable;

    private RankFile(RankStorage storage, Lease lease, OpenFile cached, @Nullable OpenFile direct, int access) {
        this.storage = storage;
        this.lease = lease;
        this.cached = cached;
        this.direct = direct;
        readable = access != FileCalls.WRITE_ONLY;
        writable = access != FileCalls.READ_ONLY;
        uses = new UseCount(storage.engine);
    }

    static RankFile open(RankStorage storage, Lease lease, Path path, List<OpenOption> options) {
        if (!path.getFileSystem().equals(FileSystems.getDefault())) {
            throw new YonderException(ErrorCode.UNSUPPORTED, path.toUri() + " is not in the default file system");
        }
        int access = !options.contains(WRITE)
                ? FileCalls.READ_ONLY
                : options.contains(READ) ? FileCalls.READ_WRITE : FileCalls.WRITE_ONLY;
        int flags = access | (flagsOf(options) & (access == FileCalls.READ_ONLY ? ~CHANGING_FLAGS : ~0));
        FileCalls calls = new FileCalls();
        int descriptor = (int) check(calls.open(path, flags), "open", path);
        try {
            if (Files.isDirectory(FileCalls.pathOf(descriptor))) {
                throw new YonderException(ErrorCode.IO_FAILED, "cannot open " + path + ": it is a folder");
            }
            boolean isPipe = calls.size(descriptor) == -Syscalls.ESPIPE;
            OpenFile direct = null;
            if (isPipe) {
                check(calls.makeNonBlocking(descriptor), "open", path);
            } else if (options.contains(FileOption.DIRECT)) {
                int second =
                        calls.open(FileCalls.pathOf(descriptor), access | (flags & FileCalls.SYNC) | FileCalls.DIRECT);
                direct = second == -Syscalls.EINVAL
                        ? null
                        : new OpenFile(path, (int) check(second, "open", path), true, false);
            }
            return new RankFile(storage, lease, new OpenFile(path, descriptor, false, isPipe), direct, access);
        } catch (RuntimeException e) {
            calls.close(descriptor);
            throw e;
        }
    }

    private static int flagsOf(List<OpenOption> options) {
        int flags = 0;
        for (OpenOption option : options) {
            Integer flag = FLAGS.get(option);
            if (flag == null) {
                String name = option.getClass().getSimpleName() + "." + option;
                throw new YonderException(ErrorCode.UNSUPPORTED, "a storage file cannot be opened with " + name);
            }
            flags |= flag;
        }
        return flags;
    }

    private static long check(long result, String action, Path path) {
        if (result < 0) {
            throw new YonderException(
                    ErrorCode.IO_FAILED, "cannot " + action + " " + path + ": " + Syscalls.errorText((int) -result));
        }
        return result;
    }

    boolean allows(boolean write) {
        return write ? writable : readable;
    }

    @Override
    public Path path() {
        return cached.path();
    }

    @Override
    public boolean isDirect() {
        return direct != null;
    }

    @Override
    public long byteSize() {
        return call("measure", calls -> {
            long size = calls.size(cached.descriptor());
            return size == -Syscalls.ESPIPE || size == -Syscalls.EINVAL ? 0 : size;
        });
    }

    @Override
    public void setByteSize(long byteSize) {
        if (byteSize < 0 || !writable) {
            throw new YonderException(
                    ErrorCode.INVALID_ARGUMENT,
                    writable ? "a file cannot have " + byteSize + " bytes" : path() + " is not open for writing");
        }
        call("set the size of", calls -> calls.setSize(cached.descriptor(), byteSize));
    }

    @Override
    public void force() {
        call("sync", calls -> {
            syncing.lock();
            try {
                long result = calls.sync(cached.descriptor());
                // A pipe or a character device has nothing to sync.
                cached.noteWriteBack(result == -Syscalls.EINVAL ? 0 : result);
                return 0;
            } finally {
                syncing.unlock();
            }
        });
        throwLoss("sync");
    }

    private void throwLoss(String action) {
        int errno = cached.writeBackError() != 0 || direct == null ? cached.writeBackError() : direct.writeBackError();
        String text = "writes that had ended may not have reached the device: ";
        Fault loss = errno != 0
                ? new Fault(ErrorCode.IO_FAILED, text + Syscalls.errorText(errno))
                : unreported.summary().orElse(null);
        if (loss != null) {
            throw new YonderException(loss.code(), "the %s of %s: %s".formatted(action, path(), loss.text()));
        }
    }

    private void enter() {
        if (!uses.enter()) {
            throw new YonderException(ErrorCode.CLOSED, path() + " has been closed");
        }
    }

    private long call(String action, ToLongFunction<FileCalls> call) {
        enter();
        try {
            return check(call.applyAsLong(new FileCalls()), action, path());
        } finally {
            uses.leave();
        }
    }

    @Override
    public Request<Long> readAsync(long fileOffset, MemorySegment destination) {
        return start(false, fileOffset, destination, 0, destination.byteSize());
    }

    @Override
    public Request<Long> readAsync(long fileOffset, StorageBuffer destination, long bufferOffset, long length) {
        return start(false, fileOffset, destination, bufferOffset, length);
    }

    @Override
    public Request<Long> writeAsync(long fileOffset, MemorySegment source) {
        return start(true, fileOffset, source, 0, source.byteSize());
    }

    @Override
    public Request<Long> writeAsync(long fileOffset, StorageBuffer source, long bufferOffset, long length) {
        return start(true, fileOffset, source, bufferOffset, length);
    }

    private Request<Long> start(boolean write, long fileOffset, Object memory, long memoryOffset, long length) {
        Promise<Long> request = new Promise<>(storage.engine, write ? WRITING : READING);

        Transfer transfer = new Transfer(storage, (outcome, bytes) -> {
            storage.countEnd(outcome, bytes);
            if (outcome.status() == Status.COMPLETE) {
                request.complete(bytes);
            } else if (write) {
                // Until the program sees the failure, the file's force and close throw it.
                request.completion(Long::valueOf).fail(outcome.fault(), unreported.add(outcome.fault()));
            } else {
                request.fail(outcome.fault());
            }
            if (write) {
                uses.leave();
            }
        });
        transfer.reset(Transfer.NO_DEADLINE);
        transfer.entry.describe(
                write, this, fileOffset, Objects.requireNonNull(memory, "buffer"), memoryOffset, length);
        if (write) {
            // The entry releases the file before its outcome is recorded, and a close must wait for that too.
            enter();
        }
        Outcome refusal = transfer.entry.acquire();
        if (refusal != null) {
            if (write) {
                uses.leave();
            }
            throw refusal.fault().exception();
        }
        storage.counts.addQueued(1);
        UseCount confinedUses = transfer.entry.confined ? transfer.entry.addTo(new UseCount(storage.engine)) : null;
        while (!transfer.trySend()) {
            transfer.awaitRoom(Progress.FOREVER);
        }
        storage.engine.progress();
        if (confinedUses != null) {
            confinedUses.closeAndAwait();
            // The request must also be complete when this call returns.
            storage.engine.await(request::hasEnded);
        }
        return request;
    }

    @Override
    public void abandon() {
        uses.close();
        storage.abandon();
    }

    @Override
    public void close() {
        closing.run(() -> {
            uses.close();
            storage.finish(this, uses);
            FileCalls calls = new FileCalls();
            Stream.concat(Stream.of(cached), Stream.ofNullable(direct)).forEach(file -> {
                file.retire();
                file.noteWriteBack(calls.close(file.descriptor()));
            });
            lease.disown(this);
            if (writable) {
                throwLoss("close");
            }
        });
    }

    @Override
    public String toString() {
        return "StorageFile[" + path() + "]";
    }
}
