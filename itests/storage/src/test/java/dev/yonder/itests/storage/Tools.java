package dev.yonder.itests.storage;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.yonder.harness.Checkout;
import dev.yonder.harness.Sandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** What the storage tests need from the machine. A test that asks for something missing is skipped. */
final class Tools {
    private static final Path SOURCES = Checkout.root().resolve("itests/storage/src/test/resources");
    private static final List<String> UNSHARE = List.of("unshare", "--map-root-user", "--mount");
    private static final boolean CAN_MOUNT =
            succeeds(Stream.concat(UNSHARE.stream(), Stream.of("true")).toList());

    private Tools() {}

    /** Compiles one of the tests' C files into the folder. */
    static Path compile(Path folder, String source, String... flags) {
        assumeTrue(succeeds(List.of("gcc", "--version")), "needs gcc");
        Path output = folder.resolve(source + String.join("", flags) + ".out");
        List<String> line = new ArrayList<>(List.of("gcc", "-Wall", "-Werror", "-o", output.toString()));
        line.addAll(List.of(flags));
        line.add(SOURCES.resolve(source).toString());
        run(line);
        return output;
    }

    static Path vendorDouble(Path folder, String variant) {
        return compile(folder, "vendor-double.c", "-shared", "-fPIC", "-pthread", "-D" + variant);
    }

    /** Finds libcufile 1.17 by the property {@code yonder.test.cufile}, or where {@code .ci/run} puts it. */
    static Path cuFile() {
        Path library =
                Path.of(System.getProperty("yonder.test.cufile", "" + Checkout.installed("cufile/lib/libcufile.so.0")));
        assumeTrue(Files.exists(library), "needs libcufile 1.17 at " + library);
        return library;
    }

    static void assumeUring() {
        try (Sandbox sandbox = new Sandbox()) {
            String info = sandbox.yonder("info").succeeded().out();
            assumeTrue(!info.contains("seccomp"), "needs io_uring, which is forbidden here");
        }
    }

    static void assumeMounts() {
        assumeTrue(CAN_MOUNT, "needs a mount namespace: " + String.join(" ", UNSHARE));
    }

    /** Returns the wrapper of {@code own-mounts.sh}, or none where that cannot work. */
    static List<String> ownMounts(boolean withModules) {
        Stream<String> script =
                Stream.of("sh", SOURCES.resolve("own-mounts.sh").toString(), withModules ? "with-modules" : "plain");
        return CAN_MOUNT ? Stream.concat(UNSHARE.stream(), script).toList() : List.of();
    }

    static boolean succeeds(List<String> line) {
        try {
            run(line);
            return true;
        } catch (AssertionError _) {
            return false;
        }
    }

    private static void run(List<String> line) {
        try {
            Process process = new ProcessBuilder(line).redirectErrorStream(true).start();
            String output = new String(process.getInputStream().readAllBytes(), UTF_8);
            if (process.onExit().join().exitValue() != 0) {
                throw new AssertionError(line + " failed:\n" + output);
            }
        } catch (IOException e) {
            throw new AssertionError(line + " did not start", e);
        }
    }
}
