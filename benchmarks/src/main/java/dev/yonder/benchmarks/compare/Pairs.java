package dev.yonder.benchmarks.compare;

import dev.yonder.benchmarks.Ranks;
import dev.yonder.benchmarks.handles.PairProgram;
import dev.yonder.benchmarks.handles.Pool;
import dev.yonder.benchmarks.handles.Use;
import dev.yonder.benchmarks.rma.Mode;
import dev.yonder.benchmarks.rma.Workload;
import dev.yonder.launcher.embed.Installation;
import dev.yonder.launcher.embed.Scratch;
import dev.yonder.launcher.job.Launch;
import dev.yonder.launcher.jvm.ClassPath;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Running {@link PairProgram}s with one key. Closing ends them all. */
final class Pairs implements AutoCloseable {
    final Pool pool;

    private final List<Ranks> running = new ArrayList<>();

    Pairs() throws IOException {
        pool = Pool.create();
    }

    /** Takes the name under which the owner publishes its handle, once the side is opened. */
    Side start(String name, Route route, Use use, Workload workload) throws IOException, InterruptedException {
        Launch launch = Launch.of(PairProgram.class)
                .transport(route.transport())
                .arguments(List.of(pool.folder().toString(), name, use.name()));
        if (use == Use.HIT) {
            launch.classPath(ClassPath.of(List.of(compileExample())));
        }
        running.add(Ranks.launch("the outsiders of " + name, launch, 2));
        return new Side(running.getLast(), workload, Mode.TARGET_WAITS, route.transport());
    }

    private static Path compileExample() throws IOException, InterruptedException {
        Path classes = Scratch.newFolder();
        Commands.output(new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "javac").toString(),
                "-cp",
                ClassPath.of(Installation.classPath()),
                "-d",
                classes.toString(),
                Installation.home().resolve("examples/BlockCache.java").toString()));
        return classes;
    }

    @Override
    public void close() throws IOException {
        for (Ranks pair : running) {
            pair.close();
        }
    }
}
