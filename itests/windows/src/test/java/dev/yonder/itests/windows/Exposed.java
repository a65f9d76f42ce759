package dev.yonder.itests.windows;

import dev.yonder.Communicator;
import dev.yonder.harness.Rank;
import dev.yonder.window.Window;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.stream.LongStream;

/**
 * Zero-filled memory of one size on each rank, in a window of any kind.
 *
 * @param bases the offset at which each rank's memory starts
 */
record Exposed(Window window, MemorySegment memory, List<Long> bases, Arena arena) implements AutoCloseable {
    enum Kind {
        ALLOCATED,
        SHARED_WINDOW,
        OVER_PLAIN_ARENA,
        OVER_YONDER_ARENA,
        DYNAMIC
    }

    /** Collective. */
    static Exposed open(Rank rank, Kind kind, long size) {
        Communicator all = rank.communicator();
        Arena arena = kind == Kind.OVER_YONDER_ARENA ? rank.yonder().newArena() : Arena.ofShared();
        Window window =
                switch (kind) {
                    case ALLOCATED -> Window.allocate(all, size);
                    case SHARED_WINDOW -> Window.shared(all, size);
                    case OVER_PLAIN_ARENA, OVER_YONDER_ARENA -> Window.over(all, arena.allocate(size, Long.BYTES));
                    case DYNAMIC -> Window.dynamic(all);
                };
        MemorySegment memory = kind == Kind.DYNAMIC ? arena.allocate(size, Long.BYTES) : window.memory();
        long[] bases = all.allgather(kind == Kind.DYNAMIC ? window.attach(memory) : 0);
        return new Exposed(window, memory, LongStream.of(bases).boxed().toList(), arena);
    }

    long base(int rank) {
        return bases.get(rank);
    }

    @Override
    public void close() {
        try (arena) {
            window.close();
        }
    }
}
