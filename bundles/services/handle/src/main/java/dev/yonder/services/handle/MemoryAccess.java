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

/** The way to a handle's memory, with a record of lost operations that is its own. Thread-safe. */
final class MemoryAccess implements Access {
    final Target target;
    private final Lease lease;
    private final RemoteRegion.Description description;
    /** Null if it is looked up for each operation. */
    private final @Nullable RemoteRegion lasting;

    /**
     * Takes the way to map memory whose mapping closes with it. Without one, a peer's memory is reached by messages, and this
     * rank's own is looked up each time, since it may have been unregistered.
     */
    MemoryAccess(Lease lease, HandleName name, @Nullable Supplier<@Nullable Region> mapper) {
        this.lease = lease;
        Mesh mesh = lease.mesh();
        target = mesh.target(name.owner());
        description = new RemoteRegion.Description(name.id(), 0, name.byteSize(), name.readOnly(), name.label());
        boolean lookUp = mapper == null && name.owner() == mesh.serial();
        lasting = lookUp ? null : target.region(description, mapper != null ? mapper : () -> null);
    }

    RemoteRegion region() {
        return lasting != null ? lasting : target.region(description, this::findOwn);
    }

    private @Nullable Region findOwn() {
        return lease.progress()
                .call(() -> Optional.ofNullable(lease.mesh().memory().exposed(description.id())))
                .orElse(null);
    }

    @Override
    public void move(Transfer transfer, MemorySegment buffer, long offset) {
        transfer.share(
                transfer.isPut
                        ? () -> region().put(buffer, offset, transfer)
                        : () -> region().get(buffer, offset, transfer));
    }

    @Override
    public void move(Transfer transfer, MemorySegment buffer, Pieces pieces, long offset) {
        transfer.share(
                transfer.isPut
                        ? () -> region().put(buffer, pieces, offset, transfer)
                        : () -> region().get(buffer, pieces, offset, transfer));
    }
}
