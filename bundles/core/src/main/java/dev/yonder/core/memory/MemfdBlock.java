package dev.yonder.core.memory;

import dev.yonder.core.Mapping;
import dev.yonder.linux.MemoryFile;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Zero-filled memory that ranks on one host can map.
 *
 * <pre>
 * 0      token, so that a reused descriptor is not mistaken for this block
 * 4096   guards, {@link StripeLocks#GUARD_BYTES} each
 * ...    body
 * </pre>
 */
public final class MemfdBlock {
    private static final long GUARDS_AT = 4096;

    private final Name name;
    private final Mapping mapping;
    private final MemorySegment memory;

    /** What another process needs to map a block. */
    public record Name(long pid, int descriptor, long token, int guardCount, long bodyBytes) {
        public static final int BYTES = 32;

        public static Name read(ByteBuffer from) {
            return new Name(from.getLong(), from.getInt(), from.getLong(), from.getInt(), from.getLong());
        }

        public void write(ByteBuffer to) {
            to.putLong(pid).putInt(descriptor).putLong(token).putInt(guardCount).putLong(bodyBytes);
        }
    }

    private MemfdBlock(Name name, Mapping mapping, MemorySegment memory) {
        this.name = name;
        this.mapping = mapping;
        this.memory = memory;
    }

    /** Makes a block that peers can map until the arena closes. */
    public static MemfdBlock create(Arena arena, StripeLocks guards, int guardCount, long bodyBytes)
            throws IOException {
        if (bodyBytes > Long.MAX_VALUE / 2) {
            throw new IOException(bodyBytes + " bytes are more than any machine has");
        }
        MemoryFile file = MemoryFile.create("yonder-window", bodyAt(guardCount) + bodyBytes);
        try {
            Name name = new Name(
                    ProcessHandle.current().pid(),
                    file.descriptor(),
                    ThreadLocalRandom.current().nextLong(),
                    guardCount,
                    bodyBytes);
            Mapping mapping = new Mapping(file);
            mapping.set(0, name.token());
            return manage(name, file, mapping, arena, guards, file::close);
        } catch (IOException e) {
            file.close();
            throw e;
        }
    }

    /** Maps a peer's block until the arena closes. */
    public static MemfdBlock map(Name name, Arena arena, StripeLocks guards) throws IOException {
        try (MemoryFile file =
                MemoryFile.open(name.pid(), name.descriptor(), bodyAt(name.guardCount()) + name.bodyBytes())) {
            Mapping mapping = new Mapping(file);
            if (mapping.get(0) != name.token()) {
                mapping.retire();
                throw new IOException("process " + name.pid() + " no longer has the block");
            }
            return manage(name, file, mapping, arena, guards, () -> {});
        }
    }

    private static MemfdBlock manage(
            Name name, MemoryFile file, Mapping mapping, Arena arena, StripeLocks guards, Runnable afterUnmap)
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
            guards.releaseAll(second.address() + GUARDS_AT, name.guardCount() * StripeLocks.GUARD_BYTES);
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

    private static long bodyAt(int guardCount) {
        return GUARDS_AT + guardCount * StripeLocks.GUARD_BYTES;
    }

    public Name name() {
        return name;
    }

    public MemorySegment guard(int index) {
        return memory.asSlice(GUARDS_AT + index * StripeLocks.GUARD_BYTES, StripeLocks.GUARD_BYTES);
    }

    /** Returns the whole block, which is retired when its arena closes. */
    public Mapping mapping() {
        return mapping;
    }

    /** Returns where the body starts in the {@link #mapping()}. */
    public long bodyOffset() {
        return bodyAt(name.guardCount());
    }

    public MemorySegment body() {
        return memory.asSlice(bodyAt(name.guardCount()));
    }
}
