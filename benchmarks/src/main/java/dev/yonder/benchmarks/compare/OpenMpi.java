package dev.yonder.benchmarks.compare;

import dev.yonder.benchmarks.Ranks;
import dev.yonder.launcher.embed.Scratch;
import dev.yonder.launcher.job.Usage;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** An installed Open MPI 5, and the C programs beside this class, each compiled for it when first needed. */
final class OpenMpi {
    private static final String SHM = "--mca osc sm --mca pml ob1 --mca btl self,sm";
    /** Through UCX, because osc rdma goes round the sockets when both ranks are on one host. */
    private static final String TCP = "--mca osc ucx --mca pml ucx --mca opal_common_ucx_tls any"
            + " --mca opal_common_ucx_devices any -x UCX_TLS=self,tcp -x UCX_NET_DEVICES=lo";
    /** For more than two ranks, which share cores. */
    private static final String CROWDED = "--oversubscribe --bind-to none --mca mpi_yield_when_idle 1";

    final String version;

    private final Path mpirun;
    private final Path folder;

    /** With no prefix, looks in the user's cache and then on the path. */
    OpenMpi(@Nullable Path prefix) throws IOException, InterruptedException {
        Path bin = prefix == null ? find() : prefix.toAbsolutePath().resolve("bin");
        Usage.require(holdsTools(bin), "--open-mpi is %s, which has no bin/mpirun and bin/mpicc", prefix);
        mpirun = bin.resolve("mpirun");
        String banner = Commands.output(new ProcessBuilder(mpirun.toString(), "--version"));
        Matcher found = Pattern.compile("Open MPI\\) (5\\.\\S+)").matcher(banner);
        if (!found.find()) {
            throw new IOException(
                    mpirun + " is '" + banner.lines().findFirst().orElse("") + "', not Open MPI 5; use --open-mpi");
        }
        version = found.group(1);
        folder = Scratch.newFolder();
        unpack("twin.h");
    }

    private Path unpack(String name) throws IOException {
        try (InputStream in = OpenMpi.class.getResourceAsStream(name)) {
            return Files.write(
                    folder.resolve(name), Objects.requireNonNull(in, name).readAllBytes());
        }
    }

    /** Multiplications and additions stay apart, as they do in Java, so that the checksums agree. */
    private Path compiled(String name) throws IOException, InterruptedException {
        Path program = folder.resolve(name);
        if (!Files.exists(program)) {
            ProcessBuilder compiler = new ProcessBuilder(
                    mpirun.resolveSibling("mpicc").toString(),
                    "-O2",
                    "-ffp-contract=off",
                    "-o",
                    program.toString(),
                    unpack(name + ".c").toString(),
                    "-lm");
            compiler.environment().putIfAbsent("OMPI_CC", System.getenv().getOrDefault("CC", "cc"));
            Commands.output(compiler);
        }
        return program;
    }

    private static Path find() throws IOException {
        return Prefixes.findBin("openmpi", OpenMpi::holdsTools)
                .orElseThrow(() -> new IOException("found no Open MPI; give --open-mpi, or install one with: micromamba"
                        + " create -y -c conda-forge -p " + Prefixes.cached("openmpi") + " openmpi=5 ucx"));
    }

    private static boolean holdsTools(Path bin) {
        return Files.isExecutable(bin.resolve("mpirun")) && Files.isExecutable(bin.resolve("mpicc"));
    }

    /** Returns the command that runs a C program, named without its ending. The caller may add arguments. */
    List<String> command(String program, String transport, int size) throws IOException, InterruptedException {
        List<String> line = new ArrayList<>(
                List.of(mpirun.toString(), "--allow-run-as-root", "--host", "localhost:" + size, "-n", "" + size));
        String options = (transport.equals("tcp") ? TCP : SHM) + (size > 2 ? " " + CROWDED : "");
        line.addAll(List.of(options.split(" ", -1)));
        line.add(compiled(program).toString());
        return line;
    }

    Ranks start(String transport, int size) throws IOException, InterruptedException {
        List<String> line = command("peer", transport, size);
        return new Ranks("Open MPI over " + transport, size, socket -> {
            line.add(socket.toString());
            return Commands.start(new ProcessBuilder(line));
        });
    }
}
