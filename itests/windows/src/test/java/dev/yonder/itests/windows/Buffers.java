package dev.yonder.itests.windows;

import static dev.yonder.harness.Bytes.longs;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.yonder.harness.Bytes;
import dev.yonder.harness.Rank;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;

/** Makes buffers of one of the kinds that a program may pass, and frees them together. */
final class Buffers implements AutoCloseable {
    enum Kind {
        HEAP_BYTES,
        HEAP_LONGS,
        CONFINED_ARENA,
        SHARED_ARENA,
        YONDER_ARENA
    }

    private final Kind kind;
    private final Arena arena;

    Buffers(Rank rank, Kind kind) {
        this.kind = kind;
        arena = switch (kind) {
            case HEAP_BYTES, HEAP_LONGS, CONFINED_ARENA -> Arena.ofConfined();
            case SHARED_ARENA -> Arena.ofShared();
            case YONDER_ARENA -> rank.yonder().newArena();
        };
    }

    MemorySegment allocate(long length) {
        return switch (kind) {
            case HEAP_BYTES -> Bytes.zeros(length);
            case HEAP_LONGS -> longs(new long[(int) (length / Long.BYTES + 1)]).asSlice(0, length);
            default -> arena.allocate(length, Long.BYTES);
        };
    }

    MemorySegment copyOf(MemorySegment content) {
        return allocate(content.byteSize()).copyFrom(content);
    }

    /** Returns the content as a file mapped read-only. */
    static MemorySegment mapReadOnly(Rank rank, MemorySegment content, Arena arena) throws IOException {
        Path file = Files.write(Files.createTempFile(rank.directory(), "mapped", ""), content.toArray(JAVA_BYTE));
        try (FileChannel channel = FileChannel.open(file)) {
            return channel.map(FileChannel.MapMode.READ_ONLY, 0, content.byteSize(), arena);
        } finally {
            Files.delete(file);
        }
    }

    @Override
    public void close() {
        arena.close();
    }
}
