package dev.yonder.services.storage;

import dev.yonder.Yonder;
import dev.yonder.control.management.DeviceState;
import dev.yonder.control.management.Monitor;
import dev.yonder.core.Lease;
import dev.yonder.internal.Model;
import dev.yonder.internal.StorageFactory;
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

/** Creates files, buffers and batches. */
@Component(
        service = {Model.class, DeviceState.class},
        immediate = true)
public final class StorageService implements Model, DeviceState, StorageFactory {
    /** Made on first use, and again if the core has been restarted. */
    private volatile @Nullable RankStorage storage;

    @Override
    public StorageFile open(Yonder yonder, Path path, List<OpenOption> options) {
        Lease lease = Lease.of(yonder);
        return lease.adopt(RankFile.open(storageOf(lease), lease, path, options));
    }

    @Override
    public StorageBuffer allocate(Yonder yonder, long byteSize) {
        Lease lease = Lease.of(yonder);
        return lease.adopt(HostBuffer.allocate(storageOf(lease), lease, byteSize));
    }

    @Override
    public StorageBuffer register(Yonder yonder, MemorySegment memory) {
        Lease lease = Lease.of(yonder);
        return lease.adopt(HostBuffer.register(storageOf(lease), lease, memory));
    }

    @Override
    public StorageBuffer allocateOnGpu(Yonder yonder, int gpu, long byteSize) {
        Lease lease = Lease.of(yonder);
        return lease.adopt(GpuBuffer.allocate(storageOf(lease), lease, gpu, byteSize));
    }

    @Override
    public Batch newBatch(Yonder yonder, int capacity) {
        Lease lease = Lease.of(yonder);
        return lease.adopt(new RankBatch(storageOf(lease), lease, capacity));
    }

    @Override
    public Optional<String> heldOn(Monitor.BackendState backend) {
        return Optional.ofNullable(storage)
                .filter(_ -> backend.kind().equals(StorageJob.class.getSimpleName()))
                .flatMap(used -> used.heldOn(backend.name()));
    }

    private synchronized RankStorage storageOf(Lease lease) {
        RankStorage known = storage;
        if (known == null || known.engine != lease.progress()) {
            known = new RankStorage(lease);
            storage = known;
        }
        return known;
    }
}
