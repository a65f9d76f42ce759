package dev.yonder.services.handle;

import dev.yonder.Communicator;
import dev.yonder.ErrorCode;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.core.Lease;
import dev.yonder.handle.CollectiveHandle;
import dev.yonder.handle.Distribution;
import dev.yonder.handle.Handle;
import dev.yonder.handle.Registration;
import dev.yonder.internal.HandleFactory;
import dev.yonder.internal.Model;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import org.osgi.service.component.annotations.Component;

/** Creates handles, registrations and distributed arrays. */
@Component(service = Model.class, immediate = true)
public final class HandleService implements Model, HandleFactory {
    @Override
    public Handle fromBytes(Yonder yonder, byte[] bytes) {
        Lease lease = Lease.of(yonder);
        return new RankHandle(lease, HandleName.decode(bytes), lease::checkServing);
    }

    @Override
    public Registration register(Yonder yonder, @Nullable MemorySegment memory) {
        Lease lease = Lease.of(yonder);
        return lease.adopt(RankRegistration.over(lease, memory));
    }

    @Override
    public Registration allocate(Yonder yonder, long byteSize) {
        Lease lease = Lease.of(yonder);
        if (byteSize < 0) {
            throw Segments.invalid("a registration cannot have " + byteSize + " bytes");
        }
        Arena arena = lease.mesh().memory().newArena();
        Lease.LocalResource allocation = lease.adopt((Lease.LocalResource) arena::close);
        try {
            return lease.adopt(RankRegistration.allocate(lease, arena, byteSize, allocation));
        } catch (IOException e) {
            lease.disown(allocation);
            arena.close();
            throw new YonderException(
                    ErrorCode.NO_RESOURCES, "cannot allocate " + byteSize + " bytes: " + e.getMessage());
        }
    }

    @Override
    public Registration registerFile(Yonder yonder, Path file) {
        Lease lease = Lease.of(yonder);
        return lease.adopt(RankRegistration.ofFile(lease, file));
    }

    @Override
    public CollectiveHandle allocate(Communicator communicator, Distribution distribution, long elementSize) {
        return new DistributedArray(communicator, distribution, elementSize, true, null);
    }

    @Override
    public CollectiveHandle registerCollective(
            Communicator communicator, Distribution distribution, long elementSize, @Nullable MemorySegment memory) {
        return new DistributedArray(communicator, distribution, elementSize, false, memory);
    }
}
