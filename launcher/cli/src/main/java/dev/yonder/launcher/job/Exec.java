package dev.yonder.launcher.job;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Replaces this process with another program, so that a foreign launcher's signals and streams reach the rank itself. */
final class Exec {
    private Exec() {}

    /** The program gets this process's environment, byte for byte, with one variable set. */
    static void replaceProcess(List<String> command, String variable, String value) throws IOException {
        Linker linker = Linker.nativeLinker();
        MethodHandle execve = linker.downcallHandle(
                linker.defaultLookup().findOrThrow("execve"),
                FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS, ADDRESS),
                Linker.Option.captureCallState("errno"));
        List<String> environment = new ArrayList<>(List.of(variable + "=" + value));
        for (String entry :
                Files.readString(Path.of("/proc/self/environ"), ISO_8859_1).split("\0", -1)) {
            if (!entry.isEmpty() && !entry.startsWith(variable + "=")) {
                environment.add(entry);
            }
        }
        int errno;
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment words = strings(arena, command, Charset.forName(System.getProperty("native.encoding")));
            MemorySegment state = arena.allocate(Linker.Option.captureStateLayout());
            int _ = (int)
                    execve.invokeExact(state, words.get(ADDRESS, 0), words, strings(arena, environment, ISO_8859_1));
            errno = state.get(JAVA_INT, 0);
        } catch (Throwable e) {
            throw new IOException("cannot start " + command.getFirst() + ": " + e, e);
        }
        throw new IOException("cannot start " + command.getFirst() + ": errno " + errno);
    }

    /** Returns an array of C strings that ends with a null pointer. */
    private static MemorySegment strings(Arena arena, List<String> texts, Charset charset) {
        MemorySegment array = arena.allocate(ADDRESS, texts.size() + 1L);
        for (int i = 0; i < texts.size(); i++) {
            byte[] text = texts.get(i).getBytes(charset);
            array.setAtIndex(ADDRESS, i, arena.allocateFrom(JAVA_BYTE, Arrays.copyOf(text, text.length + 1)));
        }
        return array;
    }
}
