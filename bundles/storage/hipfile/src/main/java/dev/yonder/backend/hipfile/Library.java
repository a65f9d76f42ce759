package dev.yonder.backend.hipfile;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.util.List;
import java.util.Optional;

/**
 * A native library. It is never unloaded, so the GPU memory and threads that it has outlive this bundle.
 *
 * @param name what it was found by
 * @param symbols its own, and those of the libraries that it links
 */
record Library(String name, SymbolLookup symbols) {
    /** Every function here takes up to five integers or pointers, and returns one or two ints in a register. So one binding serves all. */
    private static final class Binding {
        static final FunctionDescriptor SIGNATURE =
                FunctionDescriptor.of(JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG);
        static final MethodHandle CALL = Linker.nativeLinker().downcallHandle(SIGNATURE);
        static final MethodHandle CALL_WITH_ERRNO =
                Linker.nativeLinker().downcallHandle(SIGNATURE, Linker.Option.captureCallState("errno"));
        static final long ERRNO_OFFSET =
                Linker.Option.captureStateLayout().byteOffset(MemoryLayout.PathElement.groupElement("errno"));
    }

    /** One function. Any thread. */
    record Function(String name, MemorySegment address) {
        /** Returns the whole register, for a result of 64 bits. */
        long callWide(long a, long b, long c, long d, long e) {
            try {
                return (long) Binding.CALL.invokeExact(address, a, b, c, d, e);
            } catch (Throwable impossible) {
                throw new IllegalStateException(name + " could not be called", impossible);
            }
        }

        /** As {@link #callWide}, but gives minus the {@code errno} in place of -1. The state has the linker's capture layout. */
        long callWithErrno(MemorySegment state, long a, long b, long c, long d, long e) {
            try {
                long result = (long) Binding.CALL_WITH_ERRNO.invokeExact(address, state, a, b, c, d, e);
                return result == -1 ? -Math.max(1, state.get(JAVA_INT, Binding.ERRNO_OFFSET)) : result;
            } catch (Throwable impossible) {
                throw new IllegalStateException(name + " could not be called", impossible);
            }
        }

        /** Returns an int, or the first field of an error struct. */
        int call(long a, long b, long c, long d) {
            return (int) callWide(a, b, c, d, 0);
        }

        int call(long a, long b) {
            return call(a, b, 0, 0);
        }

        int call(long a) {
            return call(a, 0);
        }

        int call() {
            return call(0);
        }
    }

    /** Loads the first that the dynamic linker can, of names and paths. */
    static Optional<Library> loadFirst(List<String> names) {
        for (String name : names) {
            try {
                return Optional.of(new Library(name, SymbolLookup.libraryLookup(name, Arena.global())));
            } catch (IllegalArgumentException _) {
                // The JDK does not say why.
            }
        }
        return Optional.empty();
    }

    boolean has(String function) {
        return symbols.find(function).isPresent();
    }

    Function function(String function) throws IOException {
        return new Function(
                function,
                symbols.find(function).orElseThrow(() -> new IOException(name + " has no function " + function)));
    }
}
