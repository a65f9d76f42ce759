package dev.yonder.benchmarks.compare;

import dev.yonder.benchmarks.Figures;
import dev.yonder.benchmarks.rma.JoinProgram;
import dev.yonder.launcher.embed.Scratch;
import dev.yonder.launcher.job.Job;
import dev.yonder.launcher.job.Launch;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CountDownLatch;
import java.util.jar.Attributes;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import java.util.stream.DoubleStream;

/** What a job costs before it moves any data. */
final class CostParts {
    private static final double MOST_CORE_PERCENT = 1;
    private static final double MOST_MEBIBYTES = 150;
    private static final int RANKS = 2;
    private static final int STARTS = 5;
    /** Five seconds with the usual timing, of which one tick of the kernel's accounting is 0.2%. */
    private static final int IDLE_ROUNDS = 333;

    private CostParts() {}

    /** Reports the higher of the two ranks' figures. */
    static Table idle(Timing timing) throws IOException, InterruptedException {
        CountDownLatch joined = new CountDownLatch(RANKS);
        Launch launch = Launch.of(JoinProgram.class)
                .arguments(List.of("stay"))
                .onLine(_ -> joined.countDown())
                .failFast();
        try (Job job = launch.start(RANKS)) {
            job.await(joined, "they were idle");
            Duration period = Duration.ofNanos(IDLE_ROUNDS * timing.roundNanos());
            Thread.sleep(period.dividedBy(3));
            long[] before = {Figures.cpuNanos(job.process(0)), Figures.cpuNanos(job.process(1))};
            long start = System.nanoTime();
            Thread.sleep(period);
            double percent = 0;
            double mebibytes = 0;
            for (int rank = 0; rank < RANKS; rank++) {
                long used = Figures.cpuNanos(job.process(rank)) - before[rank];
                percent = Math.max(percent, 100.0 * used / (System.nanoTime() - start));
                mebibytes = Math.max(mebibytes, Figures.residentMebibytes(job.process(rank)));
            }
            return new Table("idle", "An idle rank")
                    .newRow()
                    .put("measure", "Measure", "percent of a core")
                    .put("value", "Yonder", Cell.number(percent))
                    .putTarget("Under", MOST_CORE_PERCENT, percent < MOST_CORE_PERCENT)
                    .newRow()
                    .put("measure", "Measure", "MiB resident")
                    .put("value", "Yonder", Cell.number(mebibytes))
                    .putTarget("Under", MOST_MEBIBYTES, mebibytes < MOST_MEBIBYTES);
        }
    }

    static Table start(Scoreboard scoreboard, OpenMpi openMpi, Choices choices)
            throws IOException, InterruptedException {
        Path folder = Scratch.newFolder();
        String jar = writeJar(folder.resolve("join.jar")).toString();
        Path output = folder.resolve("output");
        DoubleStream.Builder ours = DoubleStream.builder();
        DoubleStream.Builder theirs = DoubleStream.builder();
        for (int round = 0; round < choices.rounds(STARTS); round++) {
            ours.add((double) Commands.time(List.of(Commands.yonder("run", "-n", "" + RANKS, jar)), output));
            ProcessBuilder mpirun =
                    new ProcessBuilder(openMpi.command("peer", "shm", RANKS)).redirectInput(Commands.NO_INPUT);
            theirs.add((double) Commands.time(List.of(mpirun), output));
        }
        double own = Figures.median(ours.build());
        double peer = Figures.median(theirs.build());
        Score score = scoreboard.add(new Score(Row.START, "two ranks", Route.SHM, own / peer, false));
        return new Table("start", "A prebuilt job of two ranks that join and leave")
                .newRow()
                .put("yonderNs", "yonder run", Cell.time(own))
                .put("mpirunNs", "mpirun", Cell.time(peer))
                .putRatio(score.ratioCell(), Row.START.target(Route.SHM), score.isMet());
    }

    /** Packs {@link JoinProgram} as an executable jar. */
    private static Path writeJar(Path jar) throws IOException {
        Manifest manifest = new Manifest();
        manifest.getMainAttributes().put(Attributes.Name.MANIFEST_VERSION, "1.0");
        manifest.getMainAttributes().put(Attributes.Name.MAIN_CLASS, JoinProgram.class.getName());
        String file = JoinProgram.class.getName().replace('.', '/') + ".class";
        try (JarOutputStream out = new JarOutputStream(Files.newOutputStream(jar), manifest);
                InputStream in = JoinProgram.class.getResourceAsStream("/" + file)) {
            out.putNextEntry(new JarEntry(file));
            Objects.requireNonNull(in, file).transferTo(out);
        }
        return jar;
    }
}
