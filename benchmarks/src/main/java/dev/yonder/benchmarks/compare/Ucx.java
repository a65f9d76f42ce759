package dev.yonder.benchmarks.compare;

import dev.yonder.benchmarks.Ranks;
import dev.yonder.launcher.embed.Scratch;
import dev.yonder.launcher.job.Usage;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** An installed UCX, and {@code scatter.c} compiled for it. */
final class Ucx {
    /** Not {@code sm}, with which UCX copies blocks of this size through the kernel, several times more slowly. */
    private static final Map<String, String> SHM = Map.of("UCX_TLS", "posix");

    private static final Map<String, String> TCP = Map.of("UCX_TLS", "tcp", "UCX_NET_DEVICES", "lo");

    final String version;

    private final Path program;

    /** Takes Open MPI's prefix. With none, looks in the user's cache and then on the path. */
    Ucx(@Nullable Path prefix) throws IOException, InterruptedException {
        Path bin = prefix == null ? find() : prefix.toAbsolutePath().resolve("bin");
        Usage.require(holdsUcx(bin), "--open-mpi is %s, which has no bin/ucx_info and include/ucp", prefix);
        String banner =
                Commands.output(new ProcessBuilder(bin.resolve("ucx_info").toString(), "-v"));
        Matcher found = Pattern.compile("\\d+\\.\\d+\\.\\d+").matcher(banner);
        version = found.find() ? found.group() : "";
        program = Scratch.newFolder().resolve("scatter");
        Path source = program.resolveSibling("scatter.c");
        try (InputStream in = Ucx.class.getResourceAsStream("scatter.c")) {
            Files.copy(Objects.requireNonNull(in, "scatter.c"), source);
        }
        Commands.output(new ProcessBuilder(
                System.getenv().getOrDefault("CC", "cc"),
                "-O2",
                "-o",
                program.toString(),
                source.toString(),
                "-I" + bin.resolveSibling("include"),
                "-L" + bin.resolveSibling("lib"),
                "-Wl,-rpath," + bin.resolveSibling("lib"),
                "-lucp",
                "-lucs"));
    }

    private static Path find() throws IOException {
        return Prefixes.findBin("openmpi", Ucx::holdsUcx)
                .orElseThrow(() -> new IOException("the case scatter needs UCX; give --open-mpi, or install it with:"
                        + " micromamba create -y -c conda-forge -p " + Prefixes.cached("openmpi") + " openmpi=5 ucx"));
    }

    private static boolean holdsUcx(Path bin) {
        return Files.isExecutable(bin.resolve("ucx_info")) && Files.isDirectory(bin.resolveSibling("include/ucp"));
    }

    Ranks start(Route route) throws IOException, InterruptedException {
        return new Ranks("UCX over " + route, 2, socket -> {
            ProcessBuilder command = new ProcessBuilder(program.toString(), socket.toString());
            command.environment().putAll(route == Route.TCP ? TCP : SHM);
            return Commands.start(command);
        });
    }
}
