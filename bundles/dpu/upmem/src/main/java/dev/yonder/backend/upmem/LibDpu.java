package dev.yonder.backend.upmem;

import static java.lang.foreign.ValueLayout.JAVA_BOOLEAN;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuException;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.StructLayout;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandleProxies;
import java.lang.invoke.MethodHandles;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** A loaded libdpu, whose functions are bound on first use. Thread-safe. */
final class LibDpu {
    final Path file;
    final Sdk sdk;
    private final SymbolLookup lookup;
    private final Map<Call, MethodHandle> bound = new ConcurrentHashMap<>();

    private LibDpu(Path file, SymbolLookup lookup) {
        this.file = file;
        this.lookup = lookup;
        sdk = Sdk.of(name -> lookup.find(name).isPresent());
    }

    static LibDpu open(Path named) throws IOException {
        Path file = named.toRealPath();
        // The SDK's libraries have no run path, so their dependencies are loaded first.
        loadSiblings(file, "libdpuverbose.so.*");
        SymbolLookup lookup = Libc.load(file);
        try {
            loadSiblings(file, "libdpuvpd.so.*");
        } catch (IOException _) {
            // Only hardware needs it, and libdpu then says what is missing.
        }
        if (lookup.find(Call.ALLOC.symbol()).isEmpty()) {
            throw new IOException(file + " is not libdpu: it has no " + Call.ALLOC.symbol());
        }
        return new LibDpu(file, lookup);
    }

    private static void loadSiblings(Path file, String glob) throws IOException {
        try (DirectoryStream<Path> siblings =
                Files.newDirectoryStream(Objects.requireNonNull(file.getParent()), glob)) {
            for (Path sibling : siblings) {
                SymbolLookup _ = Libc.load(sibling);
            }
        }
    }

    YonderException missingFunction(String name) {
        return new YonderException(
                ErrorCode.UNSUPPORTED, file + " is from SDK " + sdk.versions + ", which has no " + name);
    }

    MethodHandle bind(Call call) {
        return bound.computeIfAbsent(call, _ -> {
            MemorySegment function = lookup.find(call.symbol()).orElseThrow(() -> missingFunction(call.symbol()));
            return Linker.nativeLinker().downcallHandle(function, call.descriptor);
        });
    }

    /** Returns the call's {@code dpu_error_t}. */
    int status(Call call, Object... arguments) {
        return (Integer) Objects.requireNonNull(Libc.invoke(bind(call), arguments));
    }

    void check(Call call, int dpu, @Nullable String symbol, Object... arguments) {
        int status = status(call, arguments);
        if (status != 0) {
            throw new DpuException(error(status), describe(call, status), dpu, symbol);
        }
    }

    DpuError error(int status) {
        return sdk.error(status).orElse(DpuError.INTERNAL);
    }

    String describe(Call call, int status) {
        MemorySegment message = Libc.pointerFrom(bind(Call.ERROR_TO_STRING), status);
        String text = Libc.text(message);
        // The oldest SDK returns constants, and it is not known when that changed.
        if (sdk == Sdk.V2023 || sdk == Sdk.V2024_2) {
            Libc.free(message);
        }
        String code = status < 0 ? "0x" + Integer.toHexString(status) : Integer.toString(status);
        String unnamed = sdk.error(status).isPresent() ? "" : ", which has no known name in SDK " + sdk.versions;
        return call.symbol() + " returned " + code + " (" + text + ")" + unnamed;
    }

    /** Returns copies of the sets that {@code DPU_RANK_FOREACH} or {@code DPU_FOREACH} visits. */
    List<MemorySegment> visit(MemorySegment set, boolean ranks) {
        StructLayout layout = ranks ? Abi.RANK_ITERATOR : Abi.DPU_ITERATOR;
        MethodHandle from = bind(ranks ? Call.SET_RANK_ITERATOR_FROM : Call.SET_DPU_ITERATOR_FROM);
        MethodHandle next = bind(ranks ? Call.SET_RANK_ITERATOR_NEXT : Call.SET_DPU_ITERATOR_NEXT);
        List<MemorySegment> visited = new ArrayList<>();
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment iterator =
                    Libc.pointerFrom(from, arena, arena.allocate(Abi.SET).copyFrom(set));
            while (iterator.get(JAVA_BOOLEAN, Abi.offset(layout, "has_next"))) {
                visited.add(MemorySegment.ofArray(
                        iterator.asSlice(Abi.offset(layout, "next"), Abi.SET).toArray(JAVA_LONG)));
                Libc.invoke(next, iterator);
            }
        }
        return List.copyOf(visited);
    }

    /** Returns an object that frees the set when closed, and that refers to no class of this bundle. */
    AutoCloseable closerOf(MemorySegment set) {
        return MethodHandleProxies.asInterfaceInstance(
                AutoCloseable.class, MethodHandles.dropReturn(bind(Call.FREE).bindTo(set)));
    }
}
