package dev.yonder.launcher.bench.compare;

import dev.yonder.launcher.embed.Scratch;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** An installed Open MPI 5, and {@code peer.c} compiled for it. */
final class OpenMpi {
    private static final String SHM = "--mca osc sm --mca pml ob1 --mca btl self,sm";
    /** Through UCX, because osc rdma goes round the sockets when both ranks are on one host. */
    private static final String TCP = "--mca osc ucx --mca pml ucx --mca opal_common_ucx_tls any"
            + " --mca opal_common_ucx_devices any -x UCX_TLS=self,tcp -x UCX_NET_DEVICES=lo";

    final String version;

    private final Path mpirun;
    private final Path program;

    /** With no prefix, looks in the user's cache and then on the path. */
    OpenMpi(@Nullable Path prefix) throws IOException, InterruptedException {
        Path bin = prefix == null ? find() : prefix.toAbsolutePath().resolve("bin");
        if (!holdsTools(bin)) {
            throw new IllegalArgumentException("--open-mpi is " + prefix + ", which has no bin/mpirun and bin/mpicc");
        }
        mpirun = bin.resolve("mpirun");
        String banner = Commands.output(new ProcessBuilder(mpirun.toString(), "--version"));
        Matcher found = Pattern.compile("Open MPI\\) (5\\.\\S+)").matcher(banner);
        if (!found.find()) {
            throw new IOException(
                    mpirun + " is '" + banner.lines().findFirst().orElse("") + "', not Open MPI 5; use --open-mpi");
        }
        version = found.group(1);
        program = Scratch.newFolder().resolve("peer");
        Path source = program.resolveSibling("peer.c");
        try (InputStream in = OpenMpi.class.getResourceAsStream("peer.c")) {
            Files.copy(Objects.requireNonNull(in, "peer.c"), source);
        }
        ProcessBuilder compiler =
                new ProcessBuilder(bin.resolve("mpicc").toString(), "-O2", "-o", program.toString(), source.toString());
        compiler.environment().putIfAbsent("OMPI_CC", System.getenv().getOrDefault("CC", "cc"));
        Commands.output(compiler);
    }

    private static Path find() throws IOException {
        String home = System.getenv().getOrDefault("HOME", System.getProperty("user.home"));
        Path cached = Path.of(System.getenv().getOrDefault("XDG_CACHE_HOME", home + "/.cache"), "yonder", "openmpi");
        Stream<Path> onPath = Stream.of(System.getenv().getOrDefault("PATH", "").split(File.pathSeparator, -1))
                .filter(folder -> !folder.isEmpty())
                .map(Path::of);
        return Stream.concat(Stream.of(cached.resolve("bin")), onPath)
                .filter(OpenMpi::holdsTools)
                .findFirst()
                .orElseThrow(() -> new IOException("found no Open MPI; give --open-mpi, or install one with: micromamba"
                        + " create -y -c conda-forge -p " + cached + " openmpi=5 ucx"));
    }

    private static boolean holdsTools(Path bin) {
        return Files.isExecutable(bin.resolve("mpirun")) && Files.isExecutable(bin.resolve("mpicc"));
    }

    /** Returns the command for two ranks that, given no more arguments, only join and leave. */
    List<String> command(String transport) {
        List<String> line =
                new ArrayList<>(List.of(mpirun.toString(), "--allow-run-as-root", "--host", "localhost:2", "-n", "2"));
        line.addAll(List.of((transport.equals("tcp") ? TCP : SHM).split(" ", -1)));
        line.add(program.toString());
        return line;
    }

    Ranks start(String transport) throws IOException, InterruptedException {
        return new Ranks("Open MPI over " + transport, 2, socket -> {
            List<String> line = command(transport);
            line.add(socket.toString());
            Process process = new ProcessBuilder(line)
                    .redirectInput(Commands.NO_INPUT)
                    .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                    .redirectError(ProcessBuilder.Redirect.INHERIT)
                    .start();
            return new Ranks.Processes(process::isAlive, process::destroy);
        });
    }
}
