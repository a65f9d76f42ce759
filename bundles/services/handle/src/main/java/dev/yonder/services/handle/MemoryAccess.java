package dev.yonder.services.handle;

import dev.yonder.Pieces;
import dev.yonder.core.Lease;
import dev.yonder.core.Mesh;
import dev.yonder.core.Region;
import dev.yonder.core.RemoteRegion;
import dev.yonder.core.Target;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Reaches a handle's memory. Each instance has its own target, and so its own record of failures. Thread-safe. */
final class MemoryAccess implements HandleAccess {
    final Target target;
    private final Lease lease;
    private final RemoteRegion.Description description;
    /** Null if the region is looked up for each operation. */
    private final @Nullable RemoteRegion cachedRegion;

    /**
     * The mapper is only for memory that stays mapped until it is closed. Without one, a peer's memory is reached by
     * messages, and this rank's own is looked up for each operation, because it may have been unregistered.
     */
    MemoryAccess(Lease lease, HandleName name, @Nullable Supplier<@Nullable Region> mapper) {
        this.lease = lease;
        Mesh mesh = lease.mesh();
        target = mesh.target(name.owner());
        description = new RemoteRegion.Description(name.id(), 0, name.byteSize(), name.readOnly(), name.label());
        boolean lookUp = mapper == null && name.owner() == mesh.members().self();
        cachedRegion = lookUp ? null : target.region(description, mapper != null ? mapper : () -> null);
    }

    RemoteRegion region() {
        return cachedRegion != null ? cachedRegion : target.region(description, this::findOwn);
    }

    private @Nullable Region findOwn() {
        return lease.progress()
                .call(() -> Optional.ofNullable(lease.mesh().memory().exposed(description.id())))
                .orElse(null);
    }

    @Override
    public void move(Transfer transfer, MemorySegment buffer, long offset) {
        transfer.startPart(
                transfer.isPut
                        ? () -> region().put(buffer, offset, transfer)
                        : () -> region().get(buffer, offset, transfer));
    }

    @Override
    public void move(Transfer transfer, MemorySegment buffer, Pieces pieces, long offset) {
        transfer.startPart(
                transfer.isPut
                        ? () -> region().put(buffer, pieces, offset, transfer)
                        : () -> region().get(buffer, pieces, offset, transfer));
    }
}
