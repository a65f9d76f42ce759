package dev.yonder.core.memory;

import dev.yonder.core.Mapping;
import dev.yonder.core.Region;
import dev.yonder.core.SharedBlock;
import dev.yonder.linux.MemoryFile;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.ThreadLocalRandom;

/**
 * A shared block in a {@code memfd}.
 *
 * <pre>
 * 0      token, so that a reused descriptor is not mistaken for this block
 * 4096   lock tables, {@link StripeLocks#TABLE_BYTES} each
 * ...    body
 * </pre>
 *
 * @param memory all of the mapping, until the block's arena closes
 */
public record MemfdBlock(SharedBlock.Name name, Mapping mapping, MemorySegment memory) implements SharedBlock {
    private static final long LOCKS_AT = 4096;

    /** Makes a block that peers can map until the arena closes. */
    public static MemfdBlock create(Arena arena, StripeLocks locks, int regions, long bodyBytes) throws IOException {
        if (bodyBytes > Long.MAX_VALUE / 2) {
            throw new IOException(bodyBytes + " bytes are more than any machine has");
        }
        MemoryFile file = MemoryFile.create("yonder-window", bodyAt(regions) + bodyBytes);
        try {
            long token = ThreadLocalRandom.current().nextLong();
            Name name = new Name(ProcessHandle.current().pid(), file.descriptor(), token, regions, bodyBytes);
            Mapping mapping = new Mapping(file);
            mapping.set(0, token);
            return manage(name, file, mapping, arena, locks, file::close);
        } catch (IOException e) {
            file.close();
            throw e;
        }
    }

    /** Maps a peer's block until the arena closes. */
    public static MemfdBlock map(Name name, Arena arena, StripeLocks locks) throws IOException {
        try (MemoryFile file =
                MemoryFile.open(name.pid(), name.descriptor(), bodyAt(name.regions()) + name.bodyBytes())) {
            Mapping mapping = new Mapping(file);
            if (mapping.get(0) != name.token()) {
                mapping.retire();
                throw new IOException("process " + name.pid() + " no longer has the block");
            }
            return manage(name, file, mapping, arena, locks, () -> {});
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

    private static long bodyAt(int regions) {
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
