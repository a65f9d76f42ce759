package dev.yonder.core.reduce;

import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.MemorySegment;
import java.util.Objects;

/** Defines one copy of {@code VectorKernel}. It finds the Vector API in the JDK, so no container has to export it. */
final class KernelLoader extends ClassLoader implements Kernel.Purpose {
    private static final String TEMPLATE = "VectorKernel";

    private final DataType type;
    private final ReduceOp op;
    private final Class<? extends MemorySegment> segments;

    KernelLoader(DataType type, ReduceOp op, boolean allNative) {
        super(getPlatformClassLoader());
        this.type = type;
        this.op = op;
        this.segments = allNative ? MemorySegment.NULL.getClass() : MemorySegment.class;
    }

    /** Needs the Vector API's module. */
    Kernel newKernel() throws ReflectiveOperationException {
        return loadClass(Kernel.class.getPackageName() + "." + TEMPLATE)
                .asSubclass(Kernel.class)
                .getConstructor()
                .newInstance();
    }

    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
        String file = name.substring(name.lastIndexOf('.') + 1) + ".class";
        if (!file.startsWith(TEMPLATE)) {
            return Class.forName(name, false, Kernel.class.getClassLoader());
        }
        try (InputStream in = Objects.requireNonNull(Kernel.class.getResourceAsStream(file), file)) {
            byte[] bytes = in.readAllBytes();
            return defineClass(name, bytes, 0, bytes.length);
        } catch (IOException e) {
            throw new ClassNotFoundException(name, e);
        }
    }

    @Override
    public DataType type() {
        return type;
    }

    @Override
    public ReduceOp op() {
        return op;
    }

    @Override
    public Class<? extends MemorySegment> segments() {
        return segments;
    }
}
