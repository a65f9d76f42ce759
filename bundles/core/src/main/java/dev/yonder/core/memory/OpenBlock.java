package dev.yonder.core.memory;

import dev.yonder.ErrorCode;
import dev.yonder.core.Fault;
import dev.yonder.core.Mapping;
import dev.yonder.linux.MemoryFile;
import java.io.IOException;
import java.lang.foreign.Arena;
import org.jspecify.annotations.Nullable;

/**
 * A mapping of a block that its owner may close at any time, without waiting for those that map it. The owner stores
 * {@link #CLOSED} in the block's first word, and only then gives back its pages. So an access that is followed by
 * {@link #whyUnusable()} has either met the block's own bytes, or is reported. Thread-safe.
 */
public final class OpenBlock {
    private static final long STATE_AT = 0;

    /** A mapping that has been retired reads as neither. */
    private static final long OPEN = 1;

    private static final long CLOSED = 2;

    /** Never closes. It holds private zeros once the mapping is retired. */
    public final MappedRegion region;

    private final Mapping mapping;

    /** Why this process has retired the mapping, if the block may still have been open. */
    private volatile @Nullable Fault retired;

    private OpenBlock(Mapping mapping) {
        this.mapping = mapping;
        region = MappedRegion.lockFree(mapping.segment().asSlice(MemfdBlock.bodyAt(0)));
    }

    /** Makes the owner's block, whose pages go when the arena closes. */
    static MemfdBlock create(Arena arena, StripeLocks locks, long byteSize) throws IOException {
        return MemfdBlock.create(arena, locks, 0, byteSize, file -> file.punchFrom(MemfdBlock.bodyAt(0)));
    }

    /** Opens the owner's new block. */
    static OpenBlock open(MemfdBlock block) {
        block.mapping().setVolatile(STATE_AT, OPEN);
        return new OpenBlock(block.mapping());
    }

    /** Maps a neighbour's block. It takes over the descriptor. */
    static OpenBlock map(int descriptor, long byteSize) throws IOException {
        try (MemoryFile file = MemoryFile.adopt(descriptor, MemfdBlock.bodyAt(0) + byteSize)) {
            return new OpenBlock(new Mapping(file));
        }
    }

    /** For the owner, before its arena closes. */
    void close() {
        mapping.setVolatile(STATE_AT, CLOSED);
    }

    /** For a neighbour: lets go of the block's memory. An access that is under way then gets the fault, unless the block had closed. */
    void retire(Fault why) {
        if (isOpen()) {
            retired = why;
        }
        mapping.retire();
    }

    public boolean isOpen() {
        return mapping.getVolatile(STATE_AT) == OPEN;
    }

    /** Call it after an access and a fence. Returns null if the access met the open block. */
    public @Nullable Fault whyUnusable() {
        if (isOpen()) {
            return null;
        }
        Fault why = retired;
        return why != null ? why : new Fault(ErrorCode.NOT_FOUND, "its owner has closed it");
    }
}
