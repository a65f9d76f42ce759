package dev.yonder.services.window;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Buffers;
import dev.yonder.core.Context;
import dev.yonder.core.Mesh;
import dev.yonder.core.OwnedArena;
import dev.yonder.core.Region;
import dev.yonder.core.RemoteRegion;
import dev.yonder.core.SharedBlock;
import dev.yonder.window.WindowKind;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Where each rank's part of a window lies, and the mappings of the parts in use. A block has a guard and a {@link Control} for
 * each rank in it, and then their data side by side. A shared window is one block; in the others each rank has its own,
 * which holds data only if Yonder allocated it. Thread-safe.
 */
final class WindowLayout {
    private static final SharedBlock.Name NO_BLOCK = new SharedBlock.Name(0, 0, 0, 0, 0);

    final WindowKind kind;
    final boolean nicAtomics;
    final OwnedArena arena;

    private final Context context;
    private final Mesh mesh;
    private final @Nullable MemorySegment given;
    private final long controlBytes;
    private final long[] dataOffsets;
    private final Map<Integer, Optional<SharedBlock>> mapped = new ConcurrentHashMap<>();

    // These are set before the window is created, and never change afterwards.
    private List<Offer> offers = List.of();
    private SharedBlock.Name sharedName = NO_BLOCK;
    private @Nullable SharedBlock own;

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

    WindowLayout(Context context, Mesh mesh, WindowKind kind, boolean nicAtomics, @Nullable MemorySegment given) {
        this.context = context;
        this.mesh = mesh;
        this.kind = kind;
        this.nicAtomics = nicAtomics;
        this.given = given;
        arena = mesh.memory().newArena();
        controlBytes = Control.byteSize(context.size());
        dataOffsets = new long[context.size()];
    }

    /** Collective. Allocates the blocks, and tells every rank where every part is. Call {@link #mapShared} next. */
    void allocate(String call, long byteSize) {
        Context.Step step = to -> allocatePart(byteSize).write(to);
        offers = context.allgatherOrFail(call, Offer.BYTES, step).stream()
                .map(Offer::read)
                .toList();
        if (kind != WindowKind.SHARED) {
            Arrays.fill(dataOffsets, controlBytes);
            return;
        }
        sharedName = SharedBlock.Name.read(context.allgatherOrFail(call, SharedBlock.Name.BYTES, this::allocateShared)
                .getFirst());
        dataOffsets[0] = controlBytes * offers.size();
        for (int i = 1; i < dataOffsets.length; i++) {
            dataOffsets[i] = dataOffsets[i - 1] + offers.get(i - 1).byteSize;
        }
    }

    private Offer allocatePart(long byteSize) throws IOException {
        if (byteSize < 0) {
            throw new YonderException(ErrorCode.INVALID_ARGUMENT, "a window cannot have " + byteSize + " bytes");
        }
        if (given != null) {
            Buffers.checkExposable(given, "a window", true);
        }
        long domain = nicAtomics ? mesh.memory().nicAtomicsDomain() : 0;
        long dataBytes = kind == WindowKind.ALLOCATED ? byteSize : 0;
        SharedBlock.Name name = kind == WindowKind.SHARED ? NO_BLOCK : createBlock(1, dataBytes);
        return new Offer(mesh.newId(), byteSize, given != null && given.isReadOnly(), domain, name);
    }

    /** Rank 0 creates the one block of a shared window, and writes its name. */
    private void allocateShared(ByteBuffer name) throws IOException {
        if (!mesh.isNeighbour(context.worldRank(0))) {
            throw new YonderException(ErrorCode.UNSUPPORTED, "a shared window needs all its ranks on one host");
        }
        mesh.memory().markMappedByNeighbours();
        if (context.rank() == 0) {
            LongStream sizes = offers.stream().mapToLong(Offer::byteSize);
            createBlock(offers.size(), sizes.reduce(0, (a, b) -> a + b < 0 ? Long.MAX_VALUE : a + b))
                    .write(name);
        }
    }

    private SharedBlock.Name createBlock(int ranks, long dataBytes) throws IOException {
        long bodyBytes = ranks * controlBytes + dataBytes;
        own = mesh.memory().createBlock(arena, ranks, bodyBytes < 0 ? dataBytes : bodyBytes);
        return own.name();
    }

    /** Maps the block of a shared window, unless this rank has created its own block. */
    void mapShared() {
        try {
            own = own != null ? own : mesh.memory().mapBlock(sharedName, arena);
        } catch (IOException e) {
            throw new YonderException(ErrorCode.UNSUPPORTED, "it cannot map rank 0's memory: " + e.getMessage());
        }
    }

    Offer offer(int member) {
        return offers.get(member);
    }

    OptionalLong atomicsDomain(int member) {
        return nicAtomics ? OptionalLong.of(offers.get(member).atomicsDomain) : OptionalLong.empty();
    }

    RemoteRegion.Description describe(int member) {
        Offer part = offers.get(member);
        String label = "the window of target " + member;
        return new RemoteRegion.Description(offer(0).id, 0, part.byteSize, part.readOnly, label, atomicsDomain(member));
    }

    Region ownRegion() {
        return Objects.requireNonNull(region(context.rank()));
    }

    /** Returns a rank's data, or null if it cannot be mapped here. */
    @Nullable
    Region region(int member) {
        boolean inBlock = kind == WindowKind.ALLOCATED || kind == WindowKind.SHARED;
        SharedBlock block = inBlock || member == context.rank() ? block(member) : null;
        if (block == null) {
            return null;
        }
        long byteSize = offers.get(member).byteSize;
        return block.region(
                indexOf(member), given != null ? given : block.body().asSlice(dataOffsets[member], byteSize));
    }

    /** Returns a rank's control block, or null if it cannot be mapped here. */
    @Nullable
    Control control(int member) {
        SharedBlock block = block(member);
        long at = indexOf(member) * controlBytes;
        return block == null ? null : new Control(block.mapping(), block.bodyOffset() + at, offers.size(), mesh);
    }

    private int indexOf(int member) {
        return kind == WindowKind.SHARED ? member : 0;
    }

    private @Nullable SharedBlock block(int member) {
        return kind == WindowKind.SHARED || member == context.rank()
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
