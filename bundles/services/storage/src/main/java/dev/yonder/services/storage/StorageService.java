package dev.yonder.services.storage;

import dev.yonder.Communicator;
import dev.yonder.control.DeviceState;
import dev.yonder.control.Monitor;
import dev.yonder.core.Model;
import dev.yonder.core.Owner;
import dev.yonder.core.collective.Team;
import dev.yonder.spi.storage.StorageJob;
import dev.yonder.storage.Batch;
import dev.yonder.storage.StorageBuffer;
import dev.yonder.storage.StorageFile;
import java.lang.foreign.MemorySegment;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.osgi.service.component.annotations.Component;

/** Makes files, buffers and batches. */
@Component(
        service = {Model.class, DeviceState.class},
        immediate = true)
public final class StorageService
        implements Model, DeviceState, StorageFile.Provider, StorageBuffer.Provider, Batch.Provider {
    /** Made on first use, and again if the core has been restarted. */
    private volatile @Nullable RankStorage storage;

    @Override
    public StorageFile open(Communicator communicator, Path path, List<OpenOption> options) {
        Owner lease = leaseOf(communicator);
        return own(lease, RankFile.open(storageOf(lease), lease, path, options));
    }

    @Override
    public StorageBuffer allocate(Communicator communicator, long byteSize) {
        Owner lease = leaseOf(communicator);
        return own(lease, HostBuffer.allocate(storageOf(lease), lease, byteSize));
    }

    @Override
    public StorageBuffer register(Communicator communicator, MemorySegment memory) {
        Owner lease = leaseOf(communicator);
        return own(lease, HostBuffer.register(storageOf(lease), lease, memory));
    }

    @Override
    public StorageBuffer allocateOnGpu(Communicator communicator, int gpu, long byteSize) {
        Owner lease = leaseOf(communicator);
        return own(lease, GpuBuffer.allocate(storageOf(lease), lease, gpu, byteSize));
    }

    @Override
    public Batch setUp(Communicator communicator, int capacity) {
        Owner lease = leaseOf(communicator);
        return own(lease, new RankBatch(storageOf(lease), lease, capacity));
    }

    @Override
    public Optional<String> heldOn(Monitor.BackendState backend) {
        return Optional.ofNullable(storage)
                .filter(_ -> backend.kind().equals(StorageJob.class.getSimpleName()))
                .flatMap(used -> used.heldOn(backend.name()));
    }

    private static Owner leaseOf(Communicator communicator) {
        return Owner.of(Team.of(communicator));
    }

    private synchronized RankStorage storageOf(Owner lease) {
        RankStorage known = storage;
        if (known == null || known.engine != lease.parts().engine()) {
            known = new RankStorage(lease.parts(), lease.settings());
            storage = known;
        }
        return known;
    }

    private static <R extends Owner.Resource> R own(Owner lease, R resource) {
        try {
            lease.own(resource);
            return resource;
        } catch (RuntimeException closed) {
            resource.release();
            throw closed;
        }
    }
}
