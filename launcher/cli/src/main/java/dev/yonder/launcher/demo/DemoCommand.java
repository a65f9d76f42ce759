package dev.yonder.launcher.demo;

import dev.yonder.launcher.embed.Installation;
import dev.yonder.launcher.embed.Scratch;
import dev.yonder.launcher.job.Job;
import dev.yonder.launcher.job.Launch;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "demo",
        description = {
            "Count words with 4 ranks, by remote atomics, while their transport is stopped, updated and started.",
            "COUNT WORD lines go to standard output, and the narration to standard error."
        },
        customSynopsis = "yonder demo [--top N] [FILE...]",
        footer = "%nExample:%n  yonder demo --top 20 book.txt")
public final class DemoCommand implements Callable<Integer> {
    private static final int RANKS = 4;
    /** The most that the example takes, and more words than its table can hold. */
    private static final int MAX_TOP = 999_999_999;
    /** How the example's line starts once it has read its input. */
    private static final String MERGING = "adding the tallies";

    @Option(names = "--top", paramLabel = "N", description = "Print the N commonest words; 10 by default, 0 for all.")
    long top = 10;

    @Parameters(
            paramLabel = "FILE",
            description = "A file, a folder of files, a pipe, or - for standard input. By default, Yonder's own docs.")
    List<String> files = new ArrayList<>();

    @Override
    public Integer call() throws IOException, InterruptedException {
        if (top < 0) {
            throw new IllegalArgumentException("--top is " + top + ", but must be 0 or more");
        }
        List<String> inputs = files.isEmpty() ? Inputs.ownDocs() : Inputs.forRanks(files);
        Path swapping = Files.createFile(Scratch.newFolder().resolve("swapping"));
        Path program = Installation.home().resolve("examples/WordCount.java");
        CountDownLatch merging = new CountDownLatch(1);
        System.err.println(RANKS + " ranks run examples/WordCount.java on "
                + (files.isEmpty()
                        ? "Yonder's docs"
                        : files.size() == 1 ? files.getFirst() : files.size() + " inputs"));
        Launch launch = Launch.of(program)
                .arguments(List.of("--top", "" + Math.min(top, MAX_TOP)))
                .jvmOption("-DrepeatWhile=" + swapping)
                // The job is short and may have more ranks than cores, so the optimising compiler would not pay.
                .jvmOption("-XX:TieredStopAtLevel=1")
                .arguments(inputs)
                .failFast()
                .onErrorLine(line -> {
                    System.err.println(line);
                    if (line.startsWith(MERGING)) {
                        merging.countDown();
                    }
                });
        try (Job job = launch.start(RANKS)) {
            while (!merging.await(100, TimeUnit.MILLISECONDS)) {
                if (!job.isRunning()) {
                    throw new IOException("the ranks ended with status " + job.waitFor() + " before they could count");
                }
            }
            new SwapTour(job.control()).run();
            Files.delete(swapping);
            return job.waitFor();
        }
    }
}
