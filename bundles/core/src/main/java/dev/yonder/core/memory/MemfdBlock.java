package dev.yonder.core.memory;

import dev.yonder.core.Mapping;
import dev.yonder.core.Region;
import dev.yonder.core.SharedBlock;
import dev.yonder.linux.MemoryFile;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.function.Consumer;

/**
 * A shared block in a {@code memfd}.
 *
 * <pre>
 * 0     the state of an {@link OpenBlock}
 * 4096   lock tables, {@link StripeLocks#TABLE_BYTES} each
 * ...    body
 * </pre>
 *
 * @param memory all of the mapping, until the block's arena closes
 */
public record MemfdBlock(SharedBlock.Name name, Mapping mapping, MemorySegment memory) implements SharedBlock {
    private static final long LOCKS_AT = 4096;

    /** Makes a block that neighbours can map until the arena closes. */
    public static MemfdBlock create(Arena arena, StripeLocks locks, int regions, long bodyBytes) throws IOException {
        return create(arena, locks, regions, bodyBytes, _ -> {});
    }

    /** As the other, with a last use of the file when the arena closes. */
    static MemfdBlock create(Arena arena, StripeLocks locks, int regions, long bodyBytes, Consumer<MemoryFile> lastUse)
            throws IOException {
        if (bodyBytes > Long.MAX_VALUE / 4) {
            throw new IOException(bodyBytes + " bytes are more than any machine has");
        }
        MemoryFile file = MemoryFile.create("yonder-window", bodyAt(regions) + bodyBytes);
        Name name = new Name(OfferedBlocks.add(file), regions, bodyBytes);
        Runnable close = () -> {
            OfferedBlocks.remove(name.token());
            lastUse.accept(file);
            file.close();
        };
        try {
            return manage(name, file, new Mapping(file), arena, locks, close);
        } catch (IOException e) {
            close.run();
            throw e;
        }
    }

    /** Maps a neighbour's block until the arena closes. It takes over the descriptor. */
    static MemfdBlock map(Name name, int descriptor, Arena arena, StripeLocks locks) throws IOException {
        try (MemoryFile file = MemoryFile.adopt(descriptor, bodyAt(name.regions()) + name.bodyBytes())) {
            return manage(name, file, new Mapping(file), arena, locks, () -> {});
        }
    }

    private static MemfdBlock manage(
            Name name, MemoryFile file, Mapping mapping, Arena arena, StripeLocks locks, Runnable afterUnmap)
            throws IOException {
        // A thread may lock a stripe until the mapping is retired, so only a second mapping can free them all.
        MemorySegment second;
        try {
            second = file.mapUnmanaged();
        } catch (IOException e) {
            mapping.retire();
            throw e;
        }
        OpenMappings.add(mapping);
        Runnable unmap = () -> {
            OpenMappings.remove(mapping);
            mapping.retire();
            locks.releaseAll(second.address() + LOCKS_AT, name.regions() * StripeLocks.TABLE_BYTES);
            MemoryFile.unmap(second);
        };
        try {
            return new MemfdBlock(name, mapping, mapping.segment().reinterpret(arena, _ -> {
                unmap.run();
                afterUnmap.run();
            }));
        } catch (IllegalStateException closed) {
            unmap.run();
            throw new IOException("the memory's owner has closed", closed);
        }
    }

    static long bodyAt(int regions) {
        return LOCKS_AT + regions * StripeLocks.TABLE_BYTES;
    }

    @Override
    public Region region(int index, MemorySegment data) {
        return new MappedRegion(
                data, memory.asSlice(LOCKS_AT + index * StripeLocks.TABLE_BYTES, StripeLocks.TABLE_BYTES));
    }

    @Override
    public void clearLocks() {
        memory.asSlice(LOCKS_AT, bodyOffset() - LOCKS_AT).fill((byte) 0);
    }

    @Override
    public long bodyOffset() {
        return bodyAt(name.regions());
    }

    @Override
    public MemorySegment body() {
        return memory.asSlice(bodyOffset());
    }
}
