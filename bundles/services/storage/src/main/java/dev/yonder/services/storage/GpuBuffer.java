package dev.yonder.services.storage;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Lease;
import dev.yonder.spi.storage.GpuJob;
import dev.yonder.spi.storage.RegisteredMemory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** GPU memory. Only its address is kept, so any version of its backend can serve it. */
final class GpuBuffer extends RankBuffer implements RankStorage.Resource {
    private static final long COPY_STEP = 4 << 20;

    final GpuRoute route;
    /** Whether a copy may still be running, in which case the memory is never freed. */
    private volatile boolean copyAbandoned;

    private GpuBuffer(RankStorage storage, Lease lease, GpuRoute route, RegisteredMemory registered) {
        super(storage, lease, registered);
        this.route = route;
    }

    static GpuBuffer allocate(RankStorage storage, Lease lease, int gpu, long byteSize) {
        checkSize(byteSize, 1);
        if (gpu < 0) {
            throw new YonderException(ErrorCode.INVALID_ARGUMENT, "there is no GPU " + gpu + "; the first is 0");
        }
        GpuRoute route = storage.gpuRoute();
        route.buffers.incrementAndGet();
        try {
            long address = route.call(new GpuJob(GpuJob.Kind.ALLOCATE, gpu, 0, 0, byteSize));
            return new GpuBuffer(storage, lease, route, new RegisteredMemory(address, byteSize, gpu));
        } catch (RuntimeException e) {
            route.buffers.decrementAndGet();
            throw e;
        }
    }

    @Override
    public MemorySegment memory() {
        throw new YonderException(
                ErrorCode.UNSUPPORTED, "the buffer is on GPU " + registered.gpu() + "; use copyFrom and copyTo");
    }

    @Override
    void copy(MemorySegment host, long bufferOffset, boolean intoBuffer) {
        GpuJob.Kind kind = intoBuffer ? GpuJob.Kind.COPY_TO_GPU : GpuJob.Kind.COPY_FROM_GPU;
        // The device gets only staging memory, so a copy that outlives its backend cannot touch the program's memory.
        Arena staging = Arena.ofConfined();
        boolean stillInUse = false;
        try {
            MemorySegment staged = staging.allocate(Math.min(COPY_STEP, host.byteSize()));
            for (long done = 0; done < host.byteSize(); done += COPY_STEP) {
                MemorySegment part = host.asSlice(done, Math.min(COPY_STEP, host.byteSize() - done));
                if (intoBuffer) {
                    staged.copyFrom(part);
                }
                route.call(new GpuJob(
                        kind, registered.gpu(), address() + bufferOffset + done, staged.address(), part.byteSize()));
                if (!intoBuffer) {
                    part.copyFrom(staged.asSlice(0, part.byteSize()));
                }
            }
        } catch (YonderException e) {
            stillInUse = e.code() == ErrorCode.OUTCOME_UNKNOWN;
            throw e;
        } finally {
            if (stillInUse) {
                copyAbandoned = true;
            } else {
                staging.close();
            }
        }
    }

    @Override
    void free() {
        try {
            if (!copyAbandoned) {
                route.callIfServed(new GpuJob(GpuJob.Kind.FREE, registered.gpu(), address(), 0, byteSize()));
            }
        } finally {
            route.buffers.decrementAndGet();
        }
    }
}
