package dev.yonder.benchmarks.storage;

import dev.yonder.benchmarks.Figures;
import dev.yonder.launcher.cli.Listing;
import dev.yonder.launcher.job.Launch;
import dev.yonder.launcher.job.Usage;
import dev.yonder.spi.Units;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;

@Command(
        name = "storage",
        description = {
            "Time batched reads at depth 64 beside fio, if it is installed: 4 KiB random and 1 MiB in order by direct I/O,"
                    + " and 4 KiB random from the page cache.",
            "Rates are reads per second. They, the ratios and the bytes allocated per read are medians of rounds in which"
                    + " Yonder and fio alternate."
        },
        footer = "%nExample:%n  yonder bench storage --dir /mnt/nvme --json")
public final class StorageBench implements Callable<Integer> {
    private static final String NO_FIGURE = "-";
    private static final long MAX_MEBIBYTES = 1 << 20;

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

    @Override
    public Integer call() throws IOException, InterruptedException {
        Listing results = new Listing(
                "case", "backend", "readsPerSecond", "fioEngine", "fioReadsPerSecond", "ratio", "target", "allocated");
        for (ReadResult row : measure()) {
            results.add(
                    row.name(),
                    row.backend(),
                    figure(row.rate(), 0),
                    row.engine(),
                    figure(row.fioRate(), 0),
                    figure(row.ratio(), 2),
                    row.target(),
                    figure(row.allocated(), 2));
        }
        results.print(json);
        return ExitCode.OK;
    }

    /** Runs the suite with the other options at their defaults. */
    public static List<ReadResult> measure(Path directory, int rounds, boolean quick)
            throws IOException, InterruptedException {
        StorageBench bench = new StorageBench();
        bench.directory = directory;
        bench.rounds = rounds;
        bench.quick = quick;
        return bench.measure();
    }

    private List<ReadResult> measure() throws IOException, InterruptedException {
        long mebibytes = Units.bytes("--size", size) >> 20;
        boolean inRange = mebibytes >= 1 && mebibytes <= MAX_MEBIBYTES;
        Usage.require(inRange, "--size is '%s', but must be from 1MiB to 1TiB", size);
        Usage.requireAtLeast("--rounds", rounds, 1);
        Usage.require(Files.isDirectory(directory), "--dir is %s, which is not a folder", directory);
        Path file = Files.createTempFile(directory.toAbsolutePath(), "yonder-bench", ".data");
        file.toFile().deleteOnExit();
        Launch launch = Launch.of(StorageProgram.class)
                .arguments(List.of(file.toString()))
                .arguments(quick ? List.of("16", "1", "40") : List.of("" + mebibytes, "" + rounds, "1000"))
                .set("storage.backend", backend);
        return launch.linesOf(1, "the benchmark").stream()
                .map(ReadResult::decode)
                .toList();
    }

    private static Object figure(double number, int decimals) {
        return Double.isNaN(number) ? NO_FIGURE : Figures.rounded(number, decimals);
    }
}
