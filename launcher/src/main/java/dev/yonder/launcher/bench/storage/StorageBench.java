package dev.yonder.launcher.bench.storage;

import dev.yonder.launcher.cli.Listing;
import dev.yonder.launcher.job.Launch;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.ToDoubleFunction;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;

@Command(
        name = "storage",
        description = {
            "Time batched reads at depth 64 beside fio, if it is installed: 4 KiB random and 1 MiB in order by direct I/O,"
                    + " and 4 KiB random from the page cache.",
            "Rates are reads per second. They, the ratios and the bytes allocated per read are medians of rounds in which"
                    + " Yonder and fio take turns."
        },
        footer = "%nExample:%n  yonder bench storage --directory /mnt/nvme --json")
public final class StorageBench implements Callable<Integer> {
    private static final String NO_FIGURE = "-";
    // The cells of a round's line.
    private static final int BACKEND = 1;
    private static final int RATE = 2;
    private static final int ALLOCATED = 3;
    private static final int FIRST_PEER = 4;

    @Option(names = "--json", description = "Print JSON.")
    boolean json;

    @Option(names = "--quick", description = "Use one short round on 16 MiB: enough to check the data, not to time it.")
    boolean quick;

    @Option(
            names = "--directory",
            paramLabel = "DIR",
            description = "Where to make the file; by default, with temporary files.")
    Path directory = Path.of(System.getProperty("java.io.tmpdir"));

    @Option(names = "--size", paramLabel = "MIB", description = "The file's size; 1024 by default.")
    int size = 1024;

    @Option(names = "--rounds", paramLabel = "N", description = "How many rounds of a second; 5 by default.")
    int rounds = 5;

    @Option(names = "--backend", paramLabel = "NAME", description = "uring, threads or hipfile; by default the best.")
    String backend = "auto";

    @Override
    public Integer call() throws IOException, InterruptedException {
        if (size < 1 || rounds < 1) {
            throw new IllegalArgumentException(
                    "--size and --rounds must be 1 or more, but are %d and %d".formatted(size, rounds));
        }
        if (!Files.isDirectory(directory)) {
            throw new IllegalArgumentException("--directory is " + directory + ", which is not a folder");
        }
        List<String[]> lines = run();
        Listing results = new Listing(
                "case", "backend", "readsPerSecond", "fioEngine", "fioReadsPerSecond", "ratio", "target", "allocated");
        for (ReadCase timed : ReadCase.ALL) {
            List<String[]> own = lines.stream()
                    .filter(cells -> cells[0].equals(timed.name()))
                    .toList();
            for (String engine : timed.engines()) {
                int peer = FIRST_PEER + timed.engines().indexOf(engine);
                results.add(
                        timed.name(),
                        own.getFirst()[BACKEND],
                        median(own, cells -> Double.parseDouble(cells[RATE]), 0),
                        engine,
                        median(own, cells -> Double.parseDouble(cells[peer]), 0),
                        median(own, cells -> Double.parseDouble(cells[RATE]) / Double.parseDouble(cells[peer]), 2),
                        timed.target(),
                        median(own, cells -> Double.parseDouble(cells[ALLOCATED]), 2));
            }
        }
        results.print(json);
        return ExitCode.OK;
    }

    private List<String[]> run() throws IOException, InterruptedException {
        Path file = Files.createTempFile(directory.toAbsolutePath(), "yonder-bench", ".data");
        file.toFile().deleteOnExit();
        return Launch.ofClass(StorageProgram.class.getName())
                .arguments(List.of(
                        file.toString(), quick ? "16" : "" + size, quick ? "1" : "" + rounds, quick ? "40" : "1000"))
                .set("storage.backend", backend)
                .linesOf(1, "the benchmark")
                .stream()
                .map(line -> line.split(" ", -1))
                .toList();
    }

    private static Object median(List<String[]> rounds, ToDoubleFunction<String[]> figure, int decimals) {
        double[] sorted = rounds.stream()
                .mapToDouble(figure)
                .filter(Double::isFinite)
                .sorted()
                .toArray();
        return sorted.length == 0
                ? NO_FIGURE
                : BigDecimal.valueOf((sorted[sorted.length / 2] + sorted[(sorted.length - 1) / 2]) / 2)
                        .setScale(decimals, RoundingMode.HALF_UP);
    }
}
