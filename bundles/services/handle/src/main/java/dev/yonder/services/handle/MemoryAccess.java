package dev.yonder.services.handle;

import dev.yonder.Pieces;
import dev.yonder.core.Completion;
import dev.yonder.core.Mesh;
import dev.yonder.core.RemoteRegion;
import dev.yonder.core.Target;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** Reaches a handle's memory. Each instance has its own target, and so its own record of failures. Thread-safe. */
record MemoryAccess(Target target, RemoteRegion.Open region) implements HandleAccess {
    static MemoryAccess of(Mesh mesh, HandleName name) {
        Target target = mesh.target(name.owner());
        var description =
                new RemoteRegion.Description(name.id(), 0, name.byteSize(), name.readOnly(), name.label(mesh));
        return new MemoryAccess(target, target.openRegion(description, name.kind() == HandleName.Kind.MAPPED));
    }

    @Override
    public void move(Transfer transfer, MemorySegment buffer, @Nullable Pieces pieces, long offset) {
        transfer.startPart(() -> region.move(transfer.isPut, buffer, pieces, offset, transfer));
    }

    @Override
    public void move(boolean isPut, MemorySegment buffer, @Nullable Pieces pieces, long offset, Completion completion) {
        region.move(isPut, buffer, pieces, offset, completion);
    }
}
