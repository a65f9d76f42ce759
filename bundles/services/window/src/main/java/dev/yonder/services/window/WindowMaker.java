package dev.yonder.services.window;

import dev.yonder.Communicator;
import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Buffers;
import dev.yonder.core.Context;
import dev.yonder.core.Lease;
import dev.yonder.core.Mesh;
import dev.yonder.core.OwnedArena;
import dev.yonder.core.SharedBlock;
import dev.yonder.services.window.WindowLayout.Offer;
import dev.yonder.window.WindowKind;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The collective that makes one window. A step that fails on one rank fails on all, and leaves nothing. */
final class WindowMaker {

    private final Communicator team;
    private final Context context;
    private final WindowKind kind;
    private final boolean nicAtomics;
    private final Lease owner;
    private final Mesh mesh;
    private final String call;
    private final OwnedArena arena;
    private @Nullable SharedBlock block;
    private @Nullable RankWindow window;

    WindowMaker(Communicator communicator, WindowKind kind, boolean nicAtomics) {
        this.nicAtomics = nicAtomics;
        this.team = communicator;
        this.context = Context.of(communicator);
        this.kind = kind;
        this.owner = Lease.of(team);
        this.mesh = owner.mesh();
        this.call = "Window."
                + (kind == WindowKind.ALLOCATED ? "allocate" : kind.name().toLowerCase(Locale.ROOT))
                + (nicAtomics ? "WithNicAtomics" : "");
        this.arena = mesh.memory().newArena();
    }

    RankWindow make(long byteSize, @Nullable MemorySegment given) {
        try {
            List<Offer> offers =
                    context
                            .allgatherOrFail(
                                    call,
                                    Offer.BYTES,
                                    to -> offer(byteSize, given).write(to))
                            .stream()
                            .map(Offer::read)
                            .toList();
            SharedBlock.Name common = kind == WindowKind.SHARED ? createCommon(offers) : null;
            // No rank returns before all serve the window.
            context.allgatherOrFail(call, 0, _ -> {
                if (block == null) {
                    block = map(Objects.requireNonNull(common));
                }
                WindowLayout layout =
                        new WindowLayout(kind, nicAtomics, offers, team.rank(), block, given, arena, mesh);
                window = new RankWindow(
                        new WindowState(team, context.derive(offers.getFirst().id()), owner, layout), arena);
                window.open();
            });
            return Objects.requireNonNull(window);
        } catch (RuntimeException e) {
            if (window != null) {
                window.release();
            }
            arena.close();
            throw e;
        }
    }

    private Offer offer(long byteSize, @Nullable MemorySegment given) throws IOException {
        if (byteSize < 0) {
            throw new YonderException(ErrorCode.INVALID_ARGUMENT, "a window cannot have " + byteSize + " bytes");
        }
        if (given != null) {
            Buffers.checkExposable(given, "a window", true);
        }
        long domain = nicAtomics ? mesh.memory().nicAtomicsDomain() : 0;
        SharedBlock.Name name = kind == WindowKind.SHARED
                ? new SharedBlock.Name(0, 0, 0, 0, 0)
                : create(1, kind == WindowKind.ALLOCATED ? byteSize : 0).name();
        return new Offer(mesh.newId(), byteSize, given != null && given.isReadOnly(), domain, name);
    }

    private SharedBlock create(int ranks, long dataBytes) throws IOException {
        long controls = ranks * Control.byteSize(team.size());
        block = mesh.memory()
                .createBlock(arena, ranks, dataBytes > Long.MAX_VALUE - controls ? dataBytes : controls + dataBytes);
        return block;
    }

    /** Rank 0 makes the one block of a shared window. */
    private SharedBlock.Name createCommon(List<Offer> offers) {
        long dataBytes = offers.stream()
                .mapToLong(Offer::byteSize)
                .reduce(0, (sum, size) -> sum + size < 0 ? Long.MAX_VALUE : sum + size);
        List<ByteBuffer> names = context.allgatherOrFail(call, SharedBlock.Name.BYTES, to -> {
            if (!mesh.isNeighbour(context.worldRank(0))) {
                throw new YonderException(ErrorCode.UNSUPPORTED, "a shared window needs all its ranks on one host");
            }
            mesh.memory().markMappedByNeighbours();
            if (context.rank() == 0) {
                create(offers.size(), dataBytes).name().write(to);
            }
        });
        return SharedBlock.Name.read(names.getFirst());
    }

    private SharedBlock map(SharedBlock.Name name) {
        try {
            return mesh.memory().mapBlock(name, arena);
        } catch (IOException e) {
            throw new YonderException(ErrorCode.UNSUPPORTED, "it cannot map rank 0's memory: " + e.getMessage());
        }
    }
}
