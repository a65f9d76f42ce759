package dev.yonder.services.handle;

import dev.yonder.ErrorCode;
import dev.yonder.Pieces;
import dev.yonder.YonderException;
import dev.yonder.core.Completion;
import dev.yonder.core.Fault;
import dev.yonder.core.Mesh;
import dev.yonder.core.Progress;
import dev.yonder.core.RemoteRegion;
import dev.yonder.core.Target;
import dev.yonder.linux.FileCalls;
import java.lang.foreign.MemorySegment;
import java.nio.file.FileSystems;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;

/** A registered file at its owner. It holds no descriptor between requests. Thread-safe. */
final class ServedFile {
    /** The most pieces in one put to an origin. */
    private static final int PIECES_PER_STEP = 1024;

    final long byteSize;

    private final FileServer server;
    private final Path path;
    private final byte[] name;
    private final long stamp;
    private final AtomicInteger underWay = new AtomicInteger();
    private volatile boolean stopped;

    ServedFile(FileServer server, Path file) {
        if (!file.getFileSystem().equals(FileSystems.getDefault())) {
            throw Segments.invalid(file.toUri() + " is not in the default file system");
        }
        this.server = server;
        path = file.toAbsolutePath();
        name = FileCalls.bytesOf(path);
        try (OpenedFile opened = OpenedFile.open(path, name, ErrorCode.IO_FAILED)) {
            OpenedFile.State state = opened.state();
            if (!state.isRegular()) {
                throw Segments.invalid(path + " is not a regular file");
            }
            byteSize = state.byteSize();
            stamp = state.stamp();
        }
    }

    private OpenedFile open() {
        if (stopped) {
            throw new YonderException(ErrorCode.NOT_FOUND, path + " was unregistered before the request's turn came");
        }
        return OpenedFile.open(path, name, ErrorCode.NOT_FOUND);
    }

    /** Passes a neighbour a descriptor. One that is refused asks by a message, and so learns why. */
    void handOver(Mesh.Handover handover) {
        server.execute(() -> {
            try (OpenedFile file = open()) {
                file.check(stamp);
                handover.give(file.descriptor, stamp);
            } catch (YonderException _) {
                handover.refuse();
            }
        });
    }

    /** Caller holds the progress lock. */
    void receive(Target origin, long tag, FileRequest request) {
        if (request.offset() < 0
                || request.offset() > byteSize - request.pieces().remoteExtent()) {
            throw new YonderException(
                    ErrorCode.OUT_OF_BOUNDS,
                    "a get at offset " + request.offset() + " exceeds " + path + " (" + byteSize + " bytes)");
        }
        underWay.incrementAndGet();
        try {
            server.add(origin.peer(), new Read(origin, tag, request));
        } catch (YonderException e) {
            underWay.decrementAndGet();
            throw e;
        }
    }

    /** Waits for the requests that have arrived, until none ends within the timeout. */
    void finish(Progress progress, Duration timeout) {
        for (int before = Integer.MAX_VALUE, now; (now = underWay.get()) > 0 && now < before; before = now) {
            int seen = now;
            boolean _ = progress.await(() -> underWay.get() < seen, timeout.toNanos(), false);
        }
    }

    /** Has the requests that are left refused. */
    void stop() {
        stopped = true;
    }

    /** One request, whose steps run one at a time. It is answered once all its puts have completed. */
    private final class Read implements FileServer.Job, Completion {
        private final Target origin;
        private final long tag;
        private final FileRequest request;
        private final Pieces pieces;
        private final Transfer puts = new Transfer(true, this);
        private long piece;
        private long pieceDone;

        Read(Target origin, long tag, FileRequest request) {
            this.origin = origin;
            this.tag = tag;
            this.request = request;
            pieces = request.pieces().byteSize() == 0 ? Pieces.strided(0, 0, 0, 0) : request.pieces();
        }

        @Override
        public boolean step(FileServer.Buffer buffer) {
            try {
                if (origin.hasFailed()) {
                    throw new YonderException(ErrorCode.PEER_FAILED, "its session has ended");
                }
                Pieces filled = buffer.fill(this::read);
                var destination = new RemoteRegion.Description(
                        request.destination(), 0, pieces.localExtent(), false, "the destination");
                puts.startPart(() ->
                        origin.region(destination, () -> null).put(buffer.memory, filled, 0, buffer.freeBefore(puts)));
            } catch (YonderException e) {
                buffer.free();
                giveUp(Fault.of(e));
                return false;
            }
            boolean more = piece < pieces.count();
            if (!more) {
                puts.succeed(0);
            }
            return more;
        }

        @Override
        public void giveUp(Fault why) {
            puts.fail(why);
        }

        @Override
        public void succeed(long result) {
            origin.reply(tag, new byte[0]);
            end();
        }

        @Override
        public void fail(Fault fault) {
            origin.refuse(tag, fault);
            end();
        }

        private void end() {
            underWay.decrementAndGet();
            server.progress.signal();
        }

        /** Reads the next pieces side by side into the buffer, and returns where they go. */
        private Pieces read(MemorySegment buffer) {
            long[][] lists = new long[3][(int) Math.min(pieces.count() - piece, PIECES_PER_STEP)];
            try (OpenedFile file = open()) {
                long used = 0;
                for (int i = 0; i < lists[0].length && used < buffer.byteSize(); i++) {
                    long length = Math.min(pieces.length(piece) - pieceDone, buffer.byteSize() - used);
                    file.read(request.offset() + pieces.remoteOffset(piece) + pieceDone, buffer.asSlice(used, length));
                    lists[0][i] = used;
                    lists[1][i] = pieces.localOffset(piece) + pieceDone;
                    lists[2][i] = length;
                    used += length;
                    pieceDone += length;
                    if (pieceDone == pieces.length(piece)) {
                        piece++;
                        pieceDone = 0;
                    }
                }
                file.check(stamp);
            }
            return Pieces.listed(lists[0], lists[1], lists[2]);
        }
    }
}
