package dev.yonder.services.handle;

import dev.yonder.ErrorCode;
import dev.yonder.Pieces;
import dev.yonder.YonderException;
import dev.yonder.core.Buffers;
import dev.yonder.core.Completion;
import dev.yonder.core.Fault;
import dev.yonder.core.Lease;
import dev.yonder.core.Mesh;
import dev.yonder.core.OwnedArena;
import dev.yonder.core.Promise;
import dev.yonder.core.Target;
import dev.yonder.counters.ModelCounters;
import dev.yonder.counters.ModelKind;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Gets from a handle's file. On the direct lane the calling thread reads a descriptor that the owner has passed. Otherwise the owner
 * gets a {@link FileRequest}. Thread-safe.
 */
final class FileAccess implements HandleAccess {
    /** Memory that another thread could free is filled through a buffer of at most this size. */
    private static final long STAGED_BYTES = 256 << 10;

    private final Lease lease;
    private final Mesh mesh;
    private final HandleName name;
    private final Target target;
    private final PendingCalls calls;

    FileAccess(Lease lease, HandleName name) {
        this.lease = lease;
        this.mesh = lease.mesh();
        this.name = name;
        this.calls = PendingCalls.of(lease);
        this.target = mesh.target(name.owner());
    }

    @Override
    public Target target() {
        return target;
    }

    @Override
    public void move(Transfer transfer, MemorySegment buffer, @Nullable Pieces given, long offset) {
        if (transfer.isPut) {
            throw Segments.invalid("put cannot change " + name.label(mesh) + ", which is a file and read-only");
        }
        Pieces pieces = given != null ? given : Pieces.strided(1, buffer.byteSize(), 0, 0);
        Segments.check(buffer, false, pieces.localExtent());
        name.checkRange(mesh, "get", offset, pieces.remoteExtent());
        if (!pieces.isStrided() && pieces.count() > FileRequest.MAX_LISTED) {
            throw new YonderException(
                    ErrorCode.LIMIT_EXCEEDED,
                    pieces.count() + " listed pieces are past the limit of " + FileRequest.MAX_LISTED + " for a file");
        }
        target.checkReachable();
        Optional<Target.Descriptor> passed = target.fetchDescriptor(name.id());
        if (passed.isPresent()) {
            transfer.runOrFail(() -> readAndCount(passed.get(), buffer, pieces, offset));
        } else if (Buffers.isConfined(buffer)) {
            transfer.runOrFail(() -> askAndCopy(buffer, pieces, offset));
        } else {
            transfer.startPart(() -> ask(buffer, pieces, offset, transfer, transfer::isFailureSeen));
        }
    }

    private void readAndCount(Target.Descriptor passed, MemorySegment buffer, Pieces pieces, long offset) {
        ModelCounters counts = lease.progress().counters().of(ModelKind.HANDLE);
        try {
            read(passed, buffer, pieces, offset);
            counts.count(pieces.byteSize());
        } catch (YonderException e) {
            counts.count(0);
            counts.fail(e.code(), String.valueOf(e.getMessage()));
            throw e;
        }
    }

    private void read(Target.Descriptor passed, MemorySegment buffer, Pieces pieces, long offset) {
        OwnedArena owned = mesh.memory().arenaOf(buffer);
        boolean pinned = owned != null && owned.tryPin();
        boolean inPlace = pinned
                || (buffer.isNative()
                        && (Buffers.isConfined(buffer)
                                || buffer.scope().equals(Arena.global().scope())));
        try (OpenedFile file = new OpenedFile(passed.descriptor(), "the file of " + name.label(mesh));
                Arena arena = Arena.ofConfined()) {
            MemorySegment staging = arena.allocate(inPlace ? 0 : Math.min(pieces.byteSize(), STAGED_BYTES));
            for (long piece = 0; pieces.byteSize() > 0 && piece < pieces.count(); piece++) {
                MemorySegment into = buffer.asSlice(pieces.localOffset(piece), pieces.length(piece));
                if (inPlace) {
                    file.read(offset + pieces.remoteOffset(piece), into);
                } else {
                    readStaged(file, offset + pieces.remoteOffset(piece), into, staging);
                }
            }
            file.check(passed.stamp());
        } catch (IllegalStateException | InternalError _) {
            throw closed().exception();
        } finally {
            if (owned != null && pinned) {
                owned.unpin();
                lease.progress().signal();
            }
        }
    }

    private static void readStaged(OpenedFile file, long offset, MemorySegment into, MemorySegment staging) {
        for (long done = 0; done < into.byteSize(); done += staging.byteSize()) {
            long length = Math.min(into.byteSize() - done, staging.byteSize());
            file.read(offset + done, staging.asSlice(0, length));
            Buffers.copy(staging, 0, into, done, length);
        }
    }

    private static Fault closed() {
        return new Fault(ErrorCode.CLOSED, "the destination was closed while its get was in flight");
    }

    private void ask(
            MemorySegment buffer, Pieces pieces, long offset, Completion completion, BooleanSupplier failureSeen) {
        long destination = mesh.members().newOpenId();
        mesh.memory().exposeOpen(destination, buffer, false);
        calls.call(target, name, new FileRequest(destination, offset, pieces).encode(), pieces.byteSize(), failureSeen)
                .onEnd((_, fault) -> {
                    mesh.memory().withdraw(destination);
                    if (fault != null) {
                        completion.fail(buffer.scope().isAlive() ? fault : closed());
                    } else {
                        completion.succeed(0);
                    }
                });
    }

    /** Only this thread may write the buffer, so the pieces come side by side into other memory first. */
    private void askAndCopy(MemorySegment buffer, Pieces pieces, long offset) {
        Pieces packed = pack(pieces);
        try (Arena arena = mesh.memory().newArena()) {
            MemorySegment staging = arena.allocate(packed.localExtent());
            Promise<Long> arrived = new Promise<>(lease.progress());
            ask(staging, packed, offset, arrived.completion(Long::valueOf), () -> true);
            long _ = arrived.join();
            for (long piece = 0; pieces.byteSize() > 0 && piece < pieces.count(); piece++) {
                Buffers.copy(
                        staging, packed.localOffset(piece), buffer, pieces.localOffset(piece), pieces.length(piece));
            }
        }
    }

    private static Pieces pack(Pieces pieces) {
        if (pieces.isStrided() && pieces.count() > 1) {
            return Pieces.strided(pieces.count(), pieces.length(0), pieces.length(0), pieces.remoteOffset(1));
        }
        long[] lengths = LongStream.range(0, pieces.count()).map(pieces::length).toArray();
        long[] local = new long[lengths.length];
        for (int piece = 1; piece < local.length; piece++) {
            local[piece] = local[piece - 1] + lengths[piece - 1];
        }
        return Pieces.listed(
                local,
                LongStream.range(0, pieces.count()).map(pieces::remoteOffset).toArray(),
                lengths);
    }
}
