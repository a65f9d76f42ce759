package dev.yonder.backend.upmem;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuException;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.nio.file.Path;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What the binding needs of the C library. */
final class Libc {
    private static final int RTLD_LAZY = 1;
    private static final Linker LINKER = Linker.nativeLinker();

    private Libc() {}

    static @Nullable Object invoke(MethodHandle function, Object... arguments) {
        try {
            return function.invokeWithArguments(arguments);
        } catch (RuntimeException | Error failure) {
            throw failure;
        } catch (Throwable impossible) {
            throw new IllegalStateException(impossible);
        }
    }

    private static MethodHandle bind(String name, FunctionDescriptor signature) {
        return LINKER.downcallHandle(LINKER.defaultLookup().findOrThrow(name), signature);
    }

    static MemorySegment pointerFrom(MethodHandle function, Object... arguments) {
        return (MemorySegment) Objects.requireNonNull(invoke(function, arguments));
    }

    static String text(MemorySegment pointer) {
        return pointer.address() == 0 ? "" : pointer.reinterpret(Long.MAX_VALUE).getString(0);
    }

    static void free(MemorySegment pointer) {
        invoke(bind("free", FunctionDescriptor.ofVoid(ADDRESS)), pointer);
    }

    /**
     * Loads a library permanently, so that its DPUs outlive this bundle. The JDK's own loading would not say why it
     * fails.
     */
    static SymbolLookup load(Path file) throws IOException {
        MethodHandle dlerror = bind("dlerror", FunctionDescriptor.of(ADDRESS));
        MethodHandle dlopen = bind("dlopen", FunctionDescriptor.of(ADDRESS, ADDRESS, JAVA_INT));
        try (Arena arena = Arena.ofConfined()) {
            // Linking a first call can look up symbols, which would clear the message.
            invoke(dlerror);
            MemorySegment handle = pointerFrom(dlopen, arena.allocateFrom(file.toString()), RTLD_LAZY);
            if (handle.address() == 0) {
                throw new IOException("cannot load " + file + ": " + text(pointerFrom(dlerror)));
            }
        }
        return SymbolLookup.libraryLookup(file, Arena.global());
    }

    /** Returns what an action writes to a {@code FILE *}. */
    static String capture(Consumer<MemorySegment> writer) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment buffer = arena.allocate(ADDRESS);
            MemorySegment size = arena.allocate(JAVA_LONG);
            MethodHandle open = bind("open_memstream", FunctionDescriptor.of(ADDRESS, ADDRESS, ADDRESS));
            MemorySegment stream = pointerFrom(open, buffer, size);
            if (stream.address() == 0) {
                throw new DpuException(DpuError.SYSTEM, "there is no memory for a stream");
            }
            try {
                try {
                    writer.accept(stream);
                } finally {
                    invoke(bind("fclose", FunctionDescriptor.of(JAVA_INT, ADDRESS)), stream);
                }
                MemorySegment text = buffer.get(ADDRESS, 0).reinterpret(size.get(JAVA_LONG, 0));
                return new String(text.toArray(JAVA_BYTE), UTF_8);
            } finally {
                free(buffer.get(ADDRESS, 0));
            }
        }
    }
}
