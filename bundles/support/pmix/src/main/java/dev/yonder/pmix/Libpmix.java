package dev.yonder.pmix;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BOOLEAN;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The calls and structs of {@code pmix.h} that the rendezvous needs, as in PMIx 4 to 6. One thread at a time. */
final class Libpmix {
    /** {@code pmix_proc_t}. */
    static final long PROC_BYTES = 260;

    static final long PROC_RANK = 256;

    /** {@code pmix_value_t}, which starts with its type. */
    static final long VALUE_BYTES = 32;

    static final long VALUE_DATA = 8;

    /** The size of a value that is a {@code pmix_byte_object_t}, whose data starts with its address. */
    static final long VALUE_SIZE = 16;

    /** {@code pmix_info_t}, which starts with its key. */
    static final long INFO_BYTES = 552;

    static final long INFO_VALUE = 520;

    static final int RANK_WILDCARD = -2;
    static final short BOOL = 1;
    static final short UINT32 = 14;
    static final short BYTE_OBJECT = 27;
    static final byte GLOBAL = 3;
    static final String JOB_SIZE = "pmix.job.size";
    static final String COLLECT_DATA = "pmix.collect";

    private final SymbolLookup library;
    private final Map<String, MethodHandle> handles = new HashMap<>();

    /** Freed only when no call can still be using it, even one that timed out. */
    private final Arena arena = Arena.ofAuto();

    private final MemorySegment self = arena.allocate(PROC_BYTES, Integer.BYTES);

    Libpmix(SymbolLookup library) {
        this.library = library;
    }

    /** Connects to the launcher, and returns this process's rank. */
    int init() throws IOException {
        check("PMIx_Init", self, MemorySegment.NULL, 0L);
        return self.get(JAVA_INT, PROC_RANK);
    }

    int jobSize() throws IOException {
        return get(RANK_WILDCARD, JOB_SIZE, UINT32, value -> value.get(JAVA_INT, VALUE_DATA));
    }

    /** Offers a text to all ranks, from the next fence on. It goes as bytes, since PMIx may return a long string compressed. */
    void publish(String key, String text) throws IOException {
        try (Arena call = Arena.ofConfined()) {
            MemorySegment value = call.allocate(VALUE_BYTES, Long.BYTES);
            MemorySegment bytes = call.allocateFrom(JAVA_BYTE, text.getBytes(UTF_8));
            value.set(JAVA_SHORT, 0, BYTE_OBJECT);
            value.set(ADDRESS, VALUE_DATA, bytes);
            value.set(JAVA_LONG, VALUE_SIZE, bytes.byteSize());
            check("PMIx_Put", GLOBAL, call.allocateFrom(key), value);
        }
        check("PMIx_Commit");
    }

    /** Waits for all ranks, and brings what they have published. */
    void fence() throws IOException {
        MemorySegment collect = arena.allocate(INFO_BYTES, Long.BYTES);
        collect.setString(0, COLLECT_DATA);
        collect.set(JAVA_SHORT, INFO_VALUE, BOOL);
        collect.set(JAVA_BOOLEAN, INFO_VALUE + VALUE_DATA, true);
        check("PMIx_Fence", process(arena, RANK_WILDCARD), 1L, collect, 1L);
    }

    String text(int rank, String key) throws IOException {
        return get(rank, key, BYTE_OBJECT, value -> {
            MemorySegment bytes = value.get(ADDRESS, VALUE_DATA).reinterpret(value.get(JAVA_LONG, VALUE_SIZE));
            return new String(bytes.toArray(JAVA_BYTE), UTF_8);
        });
    }

    void finish() throws IOException {
        check("PMIx_Finalize", MemorySegment.NULL, 0L);
    }

    private <T> T get(int rank, String key, short type, Function<MemorySegment, T> reader) throws IOException {
        try (Arena call = Arena.ofConfined()) {
            MemorySegment result = call.allocate(ADDRESS);
            check("PMIx_Get", process(call, rank), call.allocateFrom(key), MemorySegment.NULL, 0L, result);
            MemorySegment value = result.get(ADDRESS, 0).reinterpret(VALUE_BYTES);
            if (value.get(JAVA_SHORT, 0) != type) {
                throw new IOException("PMIx has " + key + " as type " + value.get(JAVA_SHORT, 0) + ", not " + type);
            }
            T read = reader.apply(value);
            // Where freeing is only a macro, the value stays: its allocator may not be the one that Java can name.
            if (library.find("PMIx_Value_free").isPresent()) {
                call("PMIx_Value_free", null, value, 1L);
            }
            return read;
        }
    }

    private MemorySegment process(Arena in, int rank) {
        MemorySegment process = in.allocate(PROC_BYTES, Integer.BYTES).copyFrom(self);
        process.set(JAVA_INT, PROC_RANK, rank);
        return process;
    }

    private static String string(MemorySegment pointer) {
        return pointer.address() == 0
                ? ""
                : pointer.reinterpret(Integer.MAX_VALUE).getString(0);
    }

    private void check(String function, Object... arguments) throws IOException {
        int status = (int) Objects.requireNonNull(call(function, JAVA_INT, arguments));
        if (status != 0) {
            Object text = Objects.requireNonNull(call("PMIx_Error_string", ADDRESS, status));
            throw new IOException(function + " failed: " + string((MemorySegment) text) + " (" + status + ")");
        }
    }

    /** Takes the parameters' C types from the arguments' Java types. A null result is {@code void}. */
    private @Nullable Object call(String function, @Nullable MemoryLayout result, Object... arguments)
            throws IOException {
        MemorySegment symbol = library.find(function)
                .orElseThrow(() -> new IOException("the library is not libpmix: it has no " + function));
        MethodHandle handle = handles.computeIfAbsent(function, _ -> {
            MemoryLayout[] parameters =
                    Stream.of(arguments).map(Libpmix::layoutOf).toArray(MemoryLayout[]::new);
            FunctionDescriptor signature = FunctionDescriptor.ofVoid(parameters);
            return Linker.nativeLinker()
                    .downcallHandle(symbol, result == null ? signature : signature.changeReturnLayout(result));
        });
        try {
            return handle.invokeWithArguments(arguments);
        } catch (Throwable e) {
            throw new IOException("cannot call " + function + ": " + e, e);
        }
    }

    private static MemoryLayout layoutOf(Object argument) {
        return switch (argument) {
            case Byte _ -> JAVA_BYTE;
            case Integer _ -> JAVA_INT;
            case Long _ -> JAVA_LONG;
            default -> ADDRESS;
        };
    }
}
