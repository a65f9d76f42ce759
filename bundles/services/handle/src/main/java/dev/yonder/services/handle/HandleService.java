package dev.yonder.services.handle;

import dev.yonder.Communicator;
import dev.yonder.Yonder;
import dev.yonder.core.Lease;
import dev.yonder.handle.CollectiveHandle;
import dev.yonder.handle.Distribution;
import dev.yonder.handle.Handle;
import dev.yonder.handle.Registration;
import dev.yonder.internal.HandleFactory;
import dev.yonder.internal.Model;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;
import org.osgi.service.component.annotations.Component;

/** Creates handles, registrations and distributed arrays. */
@Component(service = Model.class, immediate = true)
public final class HandleService implements Model, HandleFactory {
    @Override
    public Handle fromBytes(Yonder yonder, byte[] bytes) {
        Lease lease = Lease.of(yonder);
        return RankHandle.byMessages(lease, HandleName.decode(bytes, lease.mesh()));
    }

    @Override
    public Registration register(Yonder yonder, @Nullable MemorySegment memory) {
        Lease lease = Lease.of(yonder);
        RankRegistration registration = new RankRegistration(lease, memory);
        lease.own(registration);
        registration.open();
        return registration;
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
