package dev.yonder.services.window;

import dev.yonder.core.Mesh;
import dev.yonder.core.Region;
import dev.yonder.core.SharedBlock;
import dev.yonder.window.WindowKind;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Where each rank's part of a window lies, and the mappings of the parts in use. A block has a guard and a {@link Control} for
 * each rank in it, and then their data side by side. A shared window is one block; in the others each rank has its own,
 * which holds data only if Yonder allocated it. Thread-safe.
 */
final class WindowLayout {
    final WindowKind kind;
    final boolean nicAtomics;
    private final List<Offer> offers;
    private final int rank;
    private final SharedBlock own;
    private final @Nullable MemorySegment given;
    private final Arena arena;
    private final Mesh mesh;
    private final long controlBytes;
    private final long[] dataOffsets;
    private final Map<Integer, Optional<SharedBlock>> mapped = new ConcurrentHashMap<>();

    /**
     * What each rank contributes to the allgather that creates a window.
     *
     * <pre>
     * 0 id   8 size   16 read-only flag   17 atomics domain   25 block      big-endian
     * </pre>
     *
     * @param id a new id; rank 0's becomes that of the window's context, port and regions
     * @param atomicsDomain the adapter that applies the rank's atomics, in a window with NIC atomics
     */
    record Offer(long id, long byteSize, boolean readOnly, long atomicsDomain, SharedBlock.Name block) {
        static final int BYTES = 3 * Long.BYTES + 1 + SharedBlock.Name.BYTES;

        static Offer read(ByteBuffer from) {
            return new Offer(
                    from.getLong(), from.getLong(), from.get() != 0, from.getLong(), SharedBlock.Name.read(from));
        }

        void write(ByteBuffer to) {
            block.write(to.putLong(id)
                    .putLong(byteSize)
                    .put((byte) (readOnly ? 1 : 0))
                    .putLong(atomicsDomain));
        }
    }

    WindowLayout(
            WindowKind kind,
            boolean nicAtomics,
            List<Offer> offers,
            int rank,
            SharedBlock own,
            @Nullable MemorySegment given,
            Arena arena,
            Mesh mesh) {
        this.kind = kind;
        this.nicAtomics = nicAtomics;
        this.offers = offers;
        this.rank = rank;
        this.own = own;
        this.given = given;
        this.arena = arena;
        this.mesh = mesh;
        controlBytes = Control.byteSize(offers.size());
        dataOffsets = new long[offers.size()];
        for (int i = 0; i < dataOffsets.length; i++) {
            dataOffsets[i] = kind != WindowKind.SHARED
                    ? controlBytes
                    : i == 0 ? controlBytes * offers.size() : dataOffsets[i - 1] + offers.get(i - 1).byteSize;
        }
    }

    Offer offer(int member) {
        return offers.get(member);
    }

    OptionalLong atomicsDomain(int member) {
        return nicAtomics ? OptionalLong.of(offers.get(member).atomicsDomain) : OptionalLong.empty();
    }

    Region ownRegion() {
        return Objects.requireNonNull(region(rank));
    }

    /** Returns a member's data, or null if it cannot be mapped here. */
    @Nullable
    Region region(int member) {
        boolean inBlock = kind == WindowKind.ALLOCATED || kind == WindowKind.SHARED;
        SharedBlock block = inBlock || member == rank ? block(member) : null;
        return block == null
                ? null
                : block.region(
                        indexOf(member),
                        given != null ? given : block.body().asSlice(dataOffsets[member], offers.get(member).byteSize));
    }

    /** Returns a member's control memory, or null if it cannot be mapped here. */
    @Nullable
    Control control(int member) {
        SharedBlock block = block(member);
        return block == null
                ? null
                : new Control(
                        block.mapping(), block.bodyOffset() + indexOf(member) * controlBytes, offers.size(), mesh);
    }

    private int indexOf(int member) {
        return kind == WindowKind.SHARED ? member : 0;
    }

    private @Nullable SharedBlock block(int member) {
        return kind == WindowKind.SHARED || member == rank
                ? own
                : mapped.computeIfAbsent(member, this::map).orElse(null);
    }

    private Optional<SharedBlock> map(int member) {
        try {
            return Optional.of(mesh.memory().mapBlock(offers.get(member).block, arena));
        } catch (IOException _) {
            // Messages reach the same memory.
            return Optional.empty();
        }
    }
}
