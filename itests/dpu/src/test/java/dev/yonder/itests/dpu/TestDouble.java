package dev.yonder.itests.dpu;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.yonder.harness.Checkout;
import dev.yonder.harness.Job;
import dev.yonder.harness.Sandbox;
import java.lang.foreign.Arena;
import java.lang.foreign.SymbolLookup;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Builds libdpu-double.c, and reads its counters. */
public final class TestDouble {
    static final String SETTING = "dpu.upmem.library";

    private static final Map<Integer, Path> BUILT = new HashMap<>();

    private TestDouble() {}

    public static Path source() {
        return Checkout.root().resolve("itests/dpu/src/test/resources/libdpu-double.c");
    }

    /** Runs gcc, and fails with what it says. */
    public static void gcc(String... arguments) {
        assumeTrue(
                Stream.of(System.getenv("PATH").split(":"))
                        .anyMatch(folder -> Files.isExecutable(Path.of(folder, "gcc"))),
                "needs gcc");
        try (Sandbox sandbox = new Sandbox()) {
            sandbox.startProgram(
                            Map.of(),
                            Stream.concat(Stream.of("gcc"), Stream.of(arguments))
                                    .toList())
                    .awaitExit()
                    .succeeded();
        }
    }

    /** Returns the double of an SDK: 2025, 2023 or 2020. */
    static Path build(int sdk) {
        return BUILT.computeIfAbsent(sdk, _ -> {
            Path file = Checkout.root().resolve("itests/dpu/target/libdpu-double-" + sdk + ".so");
            gcc(
                    "-shared",
                    "-fPIC",
                    "-pthread",
                    "-Wall",
                    "-Werror",
                    "-DSDK=" + sdk,
                    "-o",
                    file.toString(),
                    source().toString());
            return file;
        });
    }

    /** Starts a job of one rank whose libdpu is the double of an SDK. */
    static Job start(int sdk, String... options) {
        return start(build(sdk), options);
    }

    static Job start(Path library, String... options) {
        List<String> all = new ArrayList<>(List.of(options));
        all.addAll(List.of("--set", SETTING + "=" + library, "--jvm-option=-Dyonder.test.double=" + library));
        return Job.start(1, all.toArray(String[]::new));
    }

    /** In the rank: returns one of the library's {@code double_} variables. */
    static long counter(String name) {
        return SymbolLookup.libraryLookup(Path.of(System.getProperty("yonder.test.double")), Arena.global())
                .findOrThrow("double_" + name)
                .reinterpret(Long.BYTES)
                .get(JAVA_LONG, 0);
    }
}
