package dev.yonder.launcher.job;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.nio.charset.Charset;
import java.util.Arrays;
import java.util.List;

/** Replaces this process with another program, so that a foreign launcher's signals and streams reach the rank itself. */
final class Exec {
    private Exec() {}

    /** Sets a variable for the program that replaces this one. This JVM's own view of the environment stays. */
    static void setVariable(String name, String value) throws IOException {
        Linker linker = Linker.nativeLinker();
        MethodHandle setenv = linker.downcallHandle(
                linker.defaultLookup().findOrThrow("setenv"),
                FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS, JAVA_INT));
        int result;
        try (Arena arena = Arena.ofConfined()) {
            result = (int) setenv.invokeExact(arena.allocateFrom(name), arena.allocateFrom(value), 1);
        } catch (Throwable e) {
            throw new IOException("cannot set " + name + ": " + e, e);
        }
        if (result != 0) {
            throw new IOException("cannot set " + name + ": there is no memory for it");
        }
    }

    static void replaceProcess(List<String> command) throws IOException {
        Linker linker = Linker.nativeLinker();
        MethodHandle execv = linker.downcallHandle(
                linker.defaultLookup().findOrThrow("execv"),
                FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS),
                Linker.Option.captureCallState("errno"));
        Charset charset = Charset.forName(System.getProperty("native.encoding"));
        int errno;
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment words = arena.allocate(ADDRESS, command.size() + 1L);
            for (int i = 0; i < command.size(); i++) {
                byte[] word = command.get(i).getBytes(charset);
                words.setAtIndex(ADDRESS, i, arena.allocateFrom(JAVA_BYTE, Arrays.copyOf(word, word.length + 1)));
            }
            MemorySegment state = arena.allocate(Linker.Option.captureStateLayout());
            int _ = (int) execv.invokeExact(state, words.get(ADDRESS, 0), words);
            errno = state.get(JAVA_INT, 0);
        } catch (Throwable e) {
            throw new IOException("cannot start " + command.getFirst() + ": " + e, e);
        }
        throw new IOException("cannot start " + command.getFirst() + ": errno " + errno);
    }
}
