package dev.yonder.benchmarks.storage;

import dev.yonder.benchmarks.Figures;
import dev.yonder.launcher.cli.Listing;
import dev.yonder.launcher.job.Launch;
import dev.yonder.spi.Units;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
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
        footer = "%nExample:%n  yonder bench storage --dir /mnt/nvme --json")
public final class StorageBench implements Callable<Integer> {
    private static final String NO_FIGURE = "-";
    private static final long MAX_MEBIBYTES = 1 << 20;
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
            names = "--dir",
            paramLabel = "DIR",
            description = "Where to make the file; by default, with temporary files.")
    Path directory = Path.of(System.getProperty("java.io.tmpdir"));

    @Option(names = "--size", paramLabel = "SIZE", description = "The file's size, in whole MiB; 1GiB by default.")
    String size = "1GiB";

    @Option(names = "--rounds", paramLabel = "N", description = "How many rounds of a second; 5 by default.")
    int rounds = 5;

    @Option(names = "--backend", paramLabel = "NAME", description = "uring, threads or hipfile; by default the best.")
    String backend = "auto";

    /** One case against one of fio's engines, as medians. Where fio gave no figure, its rate and the ratio are NaN. */
    public record Row(
            String name,
            String backend,
            double rate,
            String engine,
            double fioRate,
            double ratio,
            double target,
            double allocated) {}

    @Override
    public Integer call() throws IOException, InterruptedException {
        Listing results = new Listing(
                "case", "backend", "readsPerSecond", "fioEngine", "fioReadsPerSecond", "ratio", "target", "allocated");
        for (Row row : measure()) {
            results.add(
                    row.name,
                    row.backend,
                    figure(row.rate, 0),
                    row.engine,
                    figure(row.fioRate, 0),
                    figure(row.ratio, 2),
                    row.target,
                    figure(row.allocated, 2));
        }
        results.print(json);
        return ExitCode.OK;
    }

    /** Runs the suite with the other options at their defaults. */
    public static List<Row> measure(Path directory, int rounds, boolean quick)
            throws IOException, InterruptedException {
        StorageBench bench = new StorageBench();
        bench.directory = directory;
        bench.rounds = rounds;
        bench.quick = quick;
        return bench.measure();
    }

    private List<Row> measure() throws IOException, InterruptedException {
        long mebibytes = Units.bytes("--size", size) >> 20;
        if (mebibytes < 1 || mebibytes > MAX_MEBIBYTES) {
            throw new IllegalArgumentException("--size is '" + size + "', but must be from 1MiB to 1TiB");
        }
        if (rounds < 1) {
            throw new IllegalArgumentException("--rounds is " + rounds + ", but must be 1 or more");
        }
        if (!Files.isDirectory(directory)) {
            throw new IllegalArgumentException("--dir is " + directory + ", which is not a folder");
        }
        List<String[]> lines = run(quick ? 16 : mebibytes);
        List<Row> rows = new ArrayList<>();
        for (ReadCase timed : ReadCase.ALL) {
            List<String[]> own = lines.stream()
                    .filter(cells -> cells[0].equals(timed.name()))
                    .toList();
            for (String engine : timed.engines()) {
                int peer = FIRST_PEER + timed.engines().indexOf(engine);
                rows.add(new Row(
                        timed.name(),
                        own.getFirst()[BACKEND],
                        median(own, cells -> Double.parseDouble(cells[RATE])),
                        engine,
                        median(own, cells -> Double.parseDouble(cells[peer])),
                        median(own, cells -> Double.parseDouble(cells[RATE]) / Double.parseDouble(cells[peer])),
                        timed.target(),
                        median(own, cells -> Double.parseDouble(cells[ALLOCATED]))));
            }
        }
        return rows;
    }

    private List<String[]> run(long mebibytes) throws IOException, InterruptedException {
        Path file = Files.createTempFile(directory.toAbsolutePath(), "yonder-bench", ".data");
        file.toFile().deleteOnExit();
        return Launch.of(StorageProgram.class)
                .arguments(List.of(file.toString(), "" + mebibytes, quick ? "1" : "" + rounds, quick ? "40" : "1000"))
                .set("storage.backend", backend)
                .linesOf(1, "the benchmark")
                .stream()
                .map(line -> line.split(" ", -1))
                .toList();
    }

    private static double median(List<String[]> rounds, ToDoubleFunction<String[]> figure) {
        return Figures.median(rounds.stream().mapToDouble(figure).filter(Double::isFinite));
    }

    private static Object figure(double number, int decimals) {
        return Double.isNaN(number) ? NO_FIGURE : Figures.rounded(number, decimals);
    }
}
