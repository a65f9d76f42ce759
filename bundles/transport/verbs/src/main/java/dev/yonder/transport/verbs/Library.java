package dev.yonder.transport.verbs;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.yonder.linux.Syscalls;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * libibverbs. Its functions take only integers and pointers, which both supported ABIs pass in the same registers, so two
 * method handles serve them all. Thread-safe.
 */
final class Library {
    private static final MemoryLayout STATE = Linker.Option.captureStateLayout();
    private static final long ERRNO_OFFSET = STATE.byteOffset(MemoryLayout.PathElement.groupElement("errno"));
    private static final int MAX_ARGUMENTS = 6;
    private static final Pattern LOCKED_LIMIT = Pattern.compile("Max locked memory +(\\d{1,18}) ");
    private static final Pattern PINNED = Pattern.compile("VmPin:\\s+(\\d+) kB");

    private static final MethodHandle WITH_ERRNO = Linker.nativeLinker()
            .downcallHandle(
                    FunctionDescriptor.of(JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG),
                    Linker.Option.captureCallState("errno"));

    private static final MethodHandle BARE =
            Linker.nativeLinker().downcallHandle(FunctionDescriptor.of(JAVA_INT, JAVA_LONG, JAVA_LONG, JAVA_LONG));

    enum Function {
        IBV_GET_DEVICE_LIST,
        IBV_FREE_DEVICE_LIST,
        IBV_OPEN_DEVICE,
        IBV_CLOSE_DEVICE,
        IBV_QUERY_DEVICE,
        IBV_QUERY_PORT,
        _IBV_QUERY_GID_EX,
        IBV_QUERY_PKEY,
        IBV_GET_ASYNC_EVENT,
        IBV_ACK_ASYNC_EVENT,
        IBV_ALLOC_PD,
        IBV_DEALLOC_PD,
        IBV_REG_MR,
        IBV_DEREG_MR,
        IBV_CREATE_COMP_CHANNEL,
        IBV_DESTROY_COMP_CHANNEL,
        IBV_CREATE_CQ,
        IBV_DESTROY_CQ,
        IBV_GET_CQ_EVENT,
        IBV_ACK_CQ_EVENTS,
        IBV_CREATE_QP,
        IBV_MODIFY_QP,
        IBV_DESTROY_QP,
        IBV_WC_STATUS_STR;

        String symbol() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /** A call that has failed. */
    static final class Refusal extends IOException {
        private static final long serialVersionUID = 1;

        final int errno;

        private Refusal(String text, int errno) {
            super(text);
            this.errno = errno;
        }
    }

    private final Map<Function, MemorySegment> functions = new EnumMap<>(Function.class);

    /** Loads it permanently, since its providers cannot be unloaded. */
    Library(String file) throws IOException {
        SymbolLookup lookup;
        try {
            lookup = SymbolLookup.libraryLookup(file, Arena.global());
        } catch (IllegalArgumentException _) {
            throw new IOException(
                    "cannot load " + file + "; install rdma-core (on Debian, libibverbs1 and ibverbs-providers)");
        }
        for (Function function : Function.values()) {
            functions.put(
                    function,
                    lookup.find(function.symbol())
                            .orElseThrow(() -> new IOException(
                                    file + " lacks " + function.symbol() + "; it needs rdma-core 32 or later")));
        }
    }

    /** Returns the name of the file that is mapped, which ends in rdma-core's version. */
    String mappedFile() throws IOException {
        long address = address(Function.IBV_OPEN_DEVICE).address();
        for (String line : Files.readAllLines(Path.of("/proc/self/maps"), ISO_8859_1)) {
            if (Long.compareUnsigned(
                            address, Long.parseUnsignedLong(line, line.indexOf('-') + 1, line.indexOf(' '), 16))
                    < 0) {
                return line.substring(line.lastIndexOf('/') + 1);
            }
        }
        throw new IOException("libibverbs is not in /proc/self/maps");
    }

    /** Calls a function that returns a pointer, and throws if that is null. */
    long create(String what, Function function, long... arguments) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment state = arena.allocate(STATE);
            long pointer = invoke(function, state, arguments);
            if (pointer == 0) {
                throw failure(what, state.get(JAVA_INT, ERRNO_OFFSET));
            }
            return pointer;
        }
    }

    /** Calls a function that returns 0 or an error's number, and throws on the latter. */
    void require(String what, Function function, long... arguments) throws IOException {
        check(what, (int) call(function, arguments));
    }

    /** Calls a function, and returns its result's register. */
    long call(Function function, long... arguments) {
        try (Arena arena = Arena.ofConfined()) {
            return invoke(function, arena.allocate(STATE), arguments);
        }
    }

    /** Calls a function that returns a constant string. */
    String text(Function function, long argument) {
        return MemorySegment.ofAddress(call(function, argument))
                .reinterpret(Abi.SCRATCH_BYTES)
                .getString(0);
    }

    private long invoke(Function function, MemorySegment state, long[] arguments) {
        long[] all = Arrays.copyOf(arguments, MAX_ARGUMENTS);
        try {
            return (long)
                    WITH_ERRNO.invokeExact(address(function), state, all[0], all[1], all[2], all[3], all[4], all[5]);
        } catch (RuntimeException | Error failure) {
            throw failure;
        } catch (Throwable impossible) {
            throw new IllegalStateException(impossible);
        }
    }

    MemorySegment address(Function function) {
        return functions.getOrDefault(function, MemorySegment.NULL);
    }

    /** Calls a function that returns an {@code int}, and allocates nothing. */
    static int callBare(MemorySegment function, long a, long b, long c) {
        try {
            return (int) BARE.invokeExact(function, a, b, c);
        } catch (RuntimeException | Error failure) {
            throw failure;
        } catch (Throwable impossible) {
            throw new IllegalStateException(impossible);
        }
    }

    static void check(String what, int error) throws IOException {
        if (error != 0) {
            throw failure(what, Math.abs(error));
        }
    }

    private static IOException failure(String what, int error) {
        String advice = error == Syscalls.ENOMEM || error == Syscalls.EPERM ? lockedMemoryAdvice() : "";
        return new Refusal("cannot " + what + (error > 0 ? ": " + Syscalls.errorText(error) : "") + advice, error);
    }

    /** Returns advice on the limit that registered memory and queues count against: nothing if there is no limit. */
    private static String lockedMemoryAdvice() {
        try {
            Matcher limit = LOCKED_LIMIT.matcher(Files.readString(Path.of("/proc/self/limits")));
            Matcher pinned = PINNED.matcher(Files.readString(Path.of("/proc/self/status")));
            if (!limit.find()) {
                return "";
            }
            return "; the locked-memory limit is " + Long.parseLong(limit.group(1)) / 1024 + " KiB"
                    + (pinned.find() ? ", with " + pinned.group(1) + " KiB in use" : "")
                    + ". Raise it: 'ulimit -l unlimited', memlock in /etc/security/limits.conf,"
                    + " LimitMEMLOCK=infinity for a systemd service, or '--ulimit memlock=-1' for a container";
        } catch (IOException _) {
            return "; see whether 'ulimit -l' is too low";
        }
    }
}
