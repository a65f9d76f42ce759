package dev.yonder.core.reduce;

import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The vector kernels in use. A kernel is slow, and allocates, until the JIT has compiled it. So it is made only once its
 * type and operation have had real work, and callers get it once a thread of its own has run it in. Thread-safe.
 */
public final class Kernels {
    private static final Logger LOG = LoggerFactory.getLogger(Kernels.class);
    /** Making a kernel costs more time than the plain loop takes for this much. */
    private static final long WANTED_AFTER_BYTES = 256 << 20;

    private static final int OPS = ReduceOp.values().length;
    private static final int COUNT = 2 * DataType.values().length * OPS;

    private final BiFunction<DataType, ReduceOp, Kernel> plainLoops;
    private final AtomicReferenceArray<@Nullable Kernel> ready = new AtomicReferenceArray<>(COUNT);
    private final Map<Integer, Thread> preparing = new ConcurrentHashMap<>();
    /** What each has done without its kernel. Racy: a lost count only delays it. */
    private final long[] plainBytes = new long[COUNT];

    /** Guarded by this object's monitor, which also keeps the warm-ups to one core. */
    private @Nullable Boolean hasModule;

    /** Takes the loops that a kernel has to beat. */
    public Kernels(BiFunction<DataType, ReduceOp, Kernel> plainLoops) {
        this.plainLoops = plainLoops;
    }

    /**
     * Returns the kernel for a reduction, or null if the plain loop has to do it. Never waits.
     *
     * @param allNative whether both segments are native
     */
    @SuppressWarnings("EnumOrdinal")
    public @Nullable Kernel find(DataType type, ReduceOp op, boolean allNative, long length) {
        int index = 2 * (type.ordinal() * OPS + op.ordinal()) + (allNative ? 1 : 0);
        Kernel kernel = ready.get(index);
        if (kernel == null && plainBytes[index] < WANTED_AFTER_BYTES) {
            plainBytes[index] += length;
            if (plainBytes[index] >= WANTED_AFTER_BYTES) {
                begin(index, () -> prepare(index, type, op, allNative));
            }
        }
        return kernel;
    }

    private void begin(int index, Runnable preparation) {
        Thread thread = Thread.ofPlatform()
                .daemon()
                .name("yonder-kernel")
                .inheritInheritableThreadLocals(false)
                .unstarted(() -> {
                    try {
                        preparation.run();
                    } finally {
                        preparing.remove(index);
                    }
                });
        thread.setContextClassLoader(null);
        try {
            if (preparing.putIfAbsent(index, thread) == null) {
                thread.start();
            }
        } catch (OutOfMemoryError _) {
            // The process may have no more threads, and the caller is in the middle of an accumulate.
            preparing.remove(index);
        }
    }

    /** Ends the warm-ups that are under way. More work starts them again. */
    public void cancelWarmUps() {
        preparing.forEach((index, thread) -> {
            thread.interrupt();
            plainBytes[index] = 0;
        });
    }

    private synchronized void prepare(int index, DataType type, ReduceOp op, boolean allNative) {
        if (hasModule == null) {
            hasModule = VectorModule.load();
        }
        if (!hasModule || Thread.currentThread().isInterrupted()) {
            return;
        }
        try {
            Kernel kernel = new KernelLoader(type, op, allNative).newKernel();
            if (new WarmUp(allNative).overtakes(kernel, plainLoops.apply(type, op))) {
                ready.set(index, kernel);
                LOG.info("{} of {} now uses vector instructions", op, type);
            } else if (!Thread.currentThread().isInterrupted()) {
                LOG.info("{} of {} keeps its plain loop, which is faster here", op, type);
            }
        } catch (ReflectiveOperationException | LinkageError e) {
            LOG.warn("{} of {} keeps its plain loop, as this JDK's Vector API differs: {}", op, type, e.toString());
        }
    }
}
