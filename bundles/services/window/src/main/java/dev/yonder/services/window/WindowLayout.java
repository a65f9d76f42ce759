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
import java.util.OptionalLong;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Allocates a window's memory, and maps the parts of other ranks on first use. A block has stripe locks and a control
 * block for each of its ranks, followed by their data. A shared window is one block. Otherwise each rank has its own,
 * which holds data only if Yonder allocated it. Thread-safe once the window exists.
 */
final class WindowLayout {
    private static final SharedBlock.Name NO_BLOCK = new SharedBlock.Name(0, 0, 0);

    final WindowKind kind;
    final boolean nicAtomics;
    final OwnedArena arena;

    private final Context context;
    private final Mesh mesh;
    private final @Nullable MemorySegment userMemory;
    private final long controlBytes;
    private final long[] dataOffsets;
    private final Map<Integer, Supplier<@Nullable SharedBlock>> mapped = new ConcurrentHashMap<>();

    // These are set before the window is created, and never change afterwards.
    private List<Part> parts = List.of();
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
    record Part(long id, long byteSize, boolean readOnly, long atomicsDomain, SharedBlock.Name block) {
        static final int BYTES = 3 * Long.BYTES + 1 + SharedBlock.Name.BYTES;

        static Part decode(ByteBuffer from) {
            return new Part(
                    from.getLong(), from.getLong(), from.get() != 0, from.getLong(), SharedBlock.Name.read(from));
        }

        void encode(ByteBuffer to) {
            to.putLong(id).putLong(byteSize).put((byte) (readOnly ? 1 : 0));
            block.write(to.putLong(atomicsDomain));
        }
    }

    WindowLayout(Context context, Mesh mesh, WindowKind kind, boolean nicAtomics, @Nullable MemorySegment userMemory) {
        this.context = context;
        this.mesh = mesh;
        this.kind = kind;
        this.nicAtomics = nicAtomics;
        this.userMemory = userMemory;
        arena = mesh.memory().newArena();
        controlBytes = ControlBlock.byteSize(context.size());
        dataOffsets = new long[context.size()];
    }

    /** Collective. Allocates the blocks, and tells every rank where every part is. Call {@link #mapShared} next. */
    void allocate(String call, long byteSize) {
        Context.Step step = to -> allocatePart(byteSize).encode(to);
        parts = context.allgatherOrFail(call, Part.BYTES, step).stream()
                .map(Part::decode)
                .toList();
        if (kind != WindowKind.SHARED) {
            Arrays.fill(dataOffsets, controlBytes);
            return;
        }
        sharedName = SharedBlock.Name.read(context.allgatherOrFail(call, SharedBlock.Name.BYTES, this::allocateShared)
                .getFirst());
        dataOffsets[0] = controlBytes * parts.size();
        for (int i = 1; i < dataOffsets.length; i++) {
            dataOffsets[i] = dataOffsets[i - 1] + parts.get(i - 1).byteSize;
        }
    }

    private Part allocatePart(long byteSize) throws IOException {
        if (byteSize < 0) {
            throw new YonderException(ErrorCode.INVALID_ARGUMENT, "a window cannot have " + byteSize + " bytes");
        }
        if (userMemory != null) {
            Buffers.checkExposable(userMemory, "a window", true);
        }
        long domain = nicAtomics ? mesh.memory().nicAtomicsDomain() : 0;
        long dataBytes = kind == WindowKind.ALLOCATED ? byteSize : 0;
        SharedBlock.Name name = kind == WindowKind.SHARED ? NO_BLOCK : createBlock(1, dataBytes);
        return new Part(mesh.members().newId(), byteSize, userMemory != null && userMemory.isReadOnly(), domain, name);
    }

    /** Rank 0 creates the one block of a shared window, and writes its name. */
    private void allocateShared(ByteBuffer name) throws IOException {
        if (!mesh.members().isNeighbour(context.serialOf(0))) {
            throw new YonderException(
                    ErrorCode.UNSUPPORTED,
                    "a shared window needs all its ranks on one host, in one network namespace or with one core.socketDir");
        }
        mesh.memory().markMappedByNeighbours();
        if (context.rank() == 0) {
            LongStream sizes = parts.stream().mapToLong(Part::byteSize);
            createBlock(parts.size(), sizes.reduce(0, (a, b) -> a + b < 0 ? Long.MAX_VALUE : a + b))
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
            own = own != null ? own : mesh.memory().mapBlock(context.serialOf(0), sharedName, arena);
        } catch (IOException e) {
            throw new YonderException(ErrorCode.UNSUPPORTED, "it cannot map rank 0's memory: " + e.getMessage());
        }
    }

    Part part(int rank) {
        return parts.get(rank);
    }

    OptionalLong atomicsDomain(int rank) {
        return nicAtomics ? OptionalLong.of(parts.get(rank).atomicsDomain) : OptionalLong.empty();
    }

    RemoteRegion.Description describe(int rank) {
        Part part = parts.get(rank);
        String label = "the window of target " + rank;
        return new RemoteRegion.Description(part(0).id, 0, part.byteSize, part.readOnly, label, atomicsDomain(rank));
    }

    Region ownRegion() {
        return Objects.requireNonNull(region(context.rank()));
    }

    /** Returns a rank's data, or null while it is not mapped here. */
    @Nullable
    Region region(int rank) {
        boolean inBlock = kind == WindowKind.ALLOCATED || kind == WindowKind.SHARED;
        SharedBlock block = inBlock || rank == context.rank() ? block(rank) : null;
        if (block == null) {
            return null;
        }
        long byteSize = parts.get(rank).byteSize;
        return block.region(
                indexOf(rank), userMemory != null ? userMemory : block.body().asSlice(dataOffsets[rank], byteSize));
    }

    /** Returns a rank's control block, or null while it is not mapped here. */
    @Nullable
    ControlBlock control(int rank) {
        SharedBlock block = block(rank);
        long at = indexOf(rank) * controlBytes;
        return block == null ? null : new ControlBlock(block.mapping(), block.bodyOffset() + at, parts.size(), mesh);
    }

    private int indexOf(int rank) {
        return kind == WindowKind.SHARED ? rank : 0;
    }

    private @Nullable SharedBlock block(int rank) {
        return kind == WindowKind.SHARED || rank == context.rank()
                ? own
                : mapped.computeIfAbsent(rank, this::mapLater).get();
    }

    /** Until it is mapped, the peer's memory is reached by messages. */
    private Supplier<@Nullable SharedBlock> mapLater(int rank) {
        return mesh.memory().mapBlockLater(context.serialOf(rank), parts.get(rank).block, arena);
    }
}
