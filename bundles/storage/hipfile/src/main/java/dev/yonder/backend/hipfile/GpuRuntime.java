package dev.yonder.backend.hipfile;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** GPU memory, through the HIP runtime or the CUDA driver. Each call acts on the calling thread's selected GPU. Thread-safe. */
abstract class GpuRuntime {
    /** The same in HIP and CUDA. */
    private static final int OUT_OF_MEMORY = 2;

    final Library library;
    final int count;
    private final Library.Function allocate;
    private final Library.Function free;
    private final Library.Function synchronize;

    private GpuRuntime(Library library, String init, String getCount, String allocate, String free, String synchronize)
            throws IOException {
        this.library = library;
        this.allocate = library.function(allocate);
        this.free = library.function(free);
        this.synchronize = library.function(synchronize);
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment found = arena.allocate(JAVA_INT);
            int code = library.function(init).call(0);
            code = code == 0 ? library.function(getCount).call(found.address()) : code;
            count = found.get(JAVA_INT, 0);
            if (code != 0 || count == 0) {
                throw new IOException(library.name() + " finds no GPU" + (code == 0 ? "" : " (error " + code + ")"));
            }
        }
    }

    /** Opens the runtime that goes with a file library: the one that it links, if it does. */
    static GpuRuntime open(FileLibrary files) throws IOException {
        List<String> names = files.isCuFile
                ? List.of("libcuda.so.1")
                : List.of("libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5");
        Library library = files.library.has(files.isCuFile ? "cuInit" : "hipInit")
                ? files.library
                : Library.loadFirst(names).orElseThrow(() -> new IOException(names.getFirst() + " cannot be loaded"));
        return files.isCuFile ? new Cuda(library) : new Hip(library);
    }

    final void select(int gpu) {
        if (gpu >= count) {
            throw new YonderException(
                    ErrorCode.INVALID_ARGUMENT, "there is no GPU %d; the last is %d".formatted(gpu, count - 1));
        }
        makeCurrent(gpu);
    }

    final long allocate(long byteSize) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment address = arena.allocate(JAVA_LONG);
            int code = allocate.call(address.address(), byteSize);
            if (code == OUT_OF_MEMORY) {
                throw new YonderException(ErrorCode.NO_RESOURCES, "the GPU has no room for " + byteSize + " bytes");
            }
            check(allocate, code);
            return address.get(JAVA_LONG, 0);
        }
    }

    final void free(long address) {
        check(free, free.call(address));
    }

    /** Returns once the bytes have arrived: a copy from pageable memory may return before that. */
    final void copy(boolean toGpu, long gpuAddress, long hostAddress, long length) {
        startCopy(toGpu, toGpu ? gpuAddress : hostAddress, toGpu ? hostAddress : gpuAddress, length);
        if (toGpu) {
            check(synchronize, synchronize.call());
        }
    }

    abstract void makeCurrent(int gpu);

    abstract void startCopy(boolean toGpu, long to, long from, long length);

    static void check(Library.Function function, int code) {
        if (code != 0) {
            throw new YonderException(ErrorCode.DEVICE_FAILED, function.name() + " gave error " + code);
        }
    }

    private static final class Hip extends GpuRuntime {
        private static final int HOST_TO_DEVICE = 1;
        private static final int DEVICE_TO_HOST = 2;

        private final Library.Function setDevice;
        private final Library.Function copy;

        Hip(Library library) throws IOException {
            super(library, "hipInit", "hipGetDeviceCount", "hipMalloc", "hipFree", "hipDeviceSynchronize");
            setDevice = library.function("hipSetDevice");
            copy = library.function("hipMemcpy");
        }

        @Override
        void makeCurrent(int gpu) {
            check(setDevice, setDevice.call(gpu));
        }

        @Override
        void startCopy(boolean toGpu, long to, long from, long length) {
            check(copy, copy.call(to, from, length, toGpu ? HOST_TO_DEVICE : DEVICE_TO_HOST));
        }
    }

    private static final class Cuda extends GpuRuntime {
        private final Library.Function getDevice;
        private final Library.Function retainContext;
        private final Library.Function setContext;
        private final Library.Function toDevice;
        private final Library.Function toHost;
        /** Never released, because the last release would free the buffers that a later version of this bundle serves. */
        private final Map<Integer, Long> contexts = new ConcurrentHashMap<>();

        Cuda(Library library) throws IOException {
            super(library, "cuInit", "cuDeviceGetCount", "cuMemAlloc_v2", "cuMemFree_v2", "cuCtxSynchronize");
            getDevice = library.function("cuDeviceGet");
            retainContext = library.function("cuDevicePrimaryCtxRetain");
            setContext = library.function("cuCtxSetCurrent");
            toDevice = library.function("cuMemcpyHtoD_v2");
            toHost = library.function("cuMemcpyDtoH_v2");
        }

        @Override
        void makeCurrent(int gpu) {
            check(setContext, setContext.call(contexts.computeIfAbsent(gpu, this::retain)));
        }

        private long retain(int gpu) {
            try (Arena arena = Arena.ofConfined()) {
                MemorySegment out = arena.allocate(JAVA_LONG);
                check(getDevice, getDevice.call(out.address(), gpu));
                check(retainContext, retainContext.call(out.address(), out.get(JAVA_INT, 0)));
                return out.get(JAVA_LONG, 0);
            }
        }

        @Override
        void startCopy(boolean toGpu, long to, long from, long length) {
            Library.Function copy = toGpu ? toDevice : toHost;
            check(copy, copy.call(to, from, length, 0));
        }
    }
}
