package dev.yonder.itests.verbs;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.yonder.harness.Checkout;
import dev.yonder.harness.Sandbox;
import dev.yonder.spi.transport.Transport;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.lang.reflect.Constructor;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.osgi.framework.Bundle;

/** A fresh copy of libibverbs-double.c, with no adapters yet, and a folder that stands for the kernel's files. */
final class VerbsDouble {
    private static Path built;

    private final Path root;
    private final Path library;
    private final MethodHandle set;
    private final MethodHandle count;

    VerbsDouble(Path root) throws IOException {
        this.root = root;
        library = Files.copy(build(), root.resolve("libibverbs.so.1"));
        SymbolLookup lookup = SymbolLookup.libraryLookup(library, Arena.global());
        Linker linker = Linker.nativeLinker();
        set = linker.downcallHandle(
                lookup.findOrThrow("double_set"), FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS, JAVA_LONG));
        count = linker.downcallHandle(lookup.findOrThrow("double_count"), FunctionDescriptor.of(JAVA_LONG, ADDRESS));
    }

    private static synchronized Path build() {
        if (built == null) {
            Path module = Checkout.root().resolve("itests/verbs");
            Path file = module.resolve("target/libibverbs-double.so");
            try (Sandbox sandbox = new Sandbox()) {
                List<String> probe =
                        List.of("sh", "-c", "echo '#include <infiniband/verbs.h>' | cc -fsyntax-only -x c -");
                assumeTrue(
                        sandbox.startProgram(Map.of(), probe).awaitExit().exitCode() == 0,
                        "needs cc and infiniband/verbs.h (Debian's gcc and libibverbs-dev)");
                String source =
                        module.resolve("src/test/resources/libibverbs-double.c").toString();
                sandbox.startProgram(
                                Map.of(),
                                List.of(
                                        "cc",
                                        "-shared",
                                        "-fPIC",
                                        "-pthread",
                                        "-Wall",
                                        "-Werror",
                                        "-o",
                                        file.toString(),
                                        source))
                        .awaitExit()
                        .succeeded();
            }
            built = file;
        }
        return built;
    }

    /** Returns the bundle's real transport, bound to this double. */
    Transport transport(Bundle verbs) {
        try {
            Constructor<?> constructor = verbs.loadClass("dev.yonder.transport.verbs.VerbsTransport")
                    .getDeclaredConstructor(Path.class, String.class);
            constructor.setAccessible(true);
            return (Transport) constructor.newInstance(root, library.toString());
        } catch (ReflectiveOperationException e) {
            throw new LinkageError(e.getMessage(), e);
        }
    }

    /** Adds an InfiniBand adapter, or puts it back. The properties are those that the C file lists. */
    void add(String adapter, Map<String, Number> properties) {
        properties.forEach((property, value) -> set(adapter, property, value.longValue()));
        write("sys/class/infiniband/" + adapter + "/node_type", "1: CA");
        set(adapter, "present", 1);
    }

    void remove(String adapter) throws IOException {
        set(adapter, "present", 0);
        Path folder = root.resolve("sys/class/infiniband").resolve(adapter);
        Files.delete(folder.resolve("node_type"));
        Files.delete(folder);
    }

    void set(String adapter, String property, long value) {
        Arena arena = Arena.ofAuto();
        assertThat(call(set, arena.allocateFrom(adapter), arena.allocateFrom(property), value))
                .as(property)
                .isOne();
    }

    long count(String what) {
        return call(count, Arena.ofAuto().allocateFrom(what));
    }

    /** Writes one of the kernel's files. */
    void write(String file, String line) {
        try {
            Files.createDirectories(root.resolve(file).getParent());
            Files.writeString(root.resolve(file), line + "\n");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static long call(MethodHandle function, Object... arguments) {
        try {
            return ((Number) function.invokeWithArguments(arguments)).longValue();
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }
}
