package dev.yonder.launcher.bench.compare;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.yonder.spi.Units;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "compare",
        description = {
            "Run Yonder beside Open MPI 5, fio and bare Java, in turns, and say which targets are met. All parts take"
                    + " about 7 minutes, and need a quiet machine:",
            "  rma      puts, gets, atomics and accumulates, and what they allocate",
            "  busy     a target that computes, against a raw blocking round trip",
            "  threads  puts from two threads, against a bare copy's speed-up",
            "  ranks    atomics over TCP among 8 ranks, against 2",
            "  aged     rma's cases after using both transports, and after 100 swaps",
            "  sweep    latency and bandwidth from 8 bytes to 4 MiB",
            "  idle     an idle rank's CPU time and memory",
            "  start    a job that joins and leaves, against mpirun's",
            "  demo     the demo, against tr | sort | uniq -c",
            "  storage  batched reads, against fio",
            "--route narrows rma, aged and sweep, and --case rma and aged. Wrong data fails the command; a missed target"
                    + " does not."
        },
        footer = "%nExample:%n  yonder bench compare rma --route tcp --case put")
public final class CompareBench implements Callable<Integer> {
    @Parameters(paramLabel = "PART", description = "The parts to run; all by default.")
    List<String> parts = new ArrayList<>();

    @Mixin
    Choices choices = new Choices();

    @Option(
            names = "--open-mpi",
            paramLabel = "DIR",
            description = "Open MPI's prefix; by default ~/.cache/yonder/openmpi, or else the one on the path.")
    @Nullable
    Path prefix;

    @Option(
            names = "--write",
            paramLabel = "FILE",
            description =
                    "Also put the tables in this Markdown file, in place of earlier ones, and SVG charts beside it.")
    @Nullable
    Path write;

    @Option(names = "--text", paramLabel = "FILE", description = "The demo's text; by default, seeded words.")
    @Nullable
    Path text;

    @Option(names = "--text-size", paramLabel = "SIZE", description = "The size of the seeded text; 500MB by default.")
    @Nullable
    String textSize;

    @Option(
            names = "--dir",
            paramLabel = "DIR",
            description = "Where demo and storage make their files; by default, with temporary files.")
    Path folder = Path.of(System.getProperty("java.io.tmpdir"));

    private @Nullable OpenMpi openMpi;

    @Override
    public Integer call() throws IOException, InterruptedException {
        List<Part> chosen = Choices.pick("part", parts, Part.values());
        checkOptions();
        Report report = new Report(choices.json, write == null ? null : new Page(write));
        openMpi = chosen.stream().anyMatch(Part::needsOpenMpi) ? new OpenMpi(prefix) : null;
        report.add(machine());
        for (boolean racing : List.of(true, false)) {
            try (Jobs jobs = new Jobs(openMpi)) {
                for (Part part : chosen) {
                    if (part.races() == racing) {
                        long start = System.nanoTime();
                        report.add(run(part, jobs));
                        System.err.println(part + " took "
                                + Cell.time((double) (System.nanoTime() - start))
                                        .text());
                    }
                }
            }
        }
        report.finish();
        return ExitCode.OK;
    }

    private void checkOptions() {
        choices.check();
        textBytes();
        if (!Files.isDirectory(folder) || !Files.isWritable(folder)) {
            throw new IllegalArgumentException("--dir is " + folder + ", which is not a folder that can be written");
        }
        if (text != null && textSize != null) {
            throw new IllegalArgumentException("give --text or --text-size, not both");
        }
        if (text != null && !(Files.isRegularFile(text) && Files.isReadable(text))) {
            throw new IllegalArgumentException("--text is " + text + ", which is not a readable file");
        }
    }

    private long textBytes() {
        return Units.bytes("--text-size", textSize != null ? textSize : choices.quick ? "1MB" : "500MB");
    }

    private List<Table> run(Part part, Jobs jobs) throws IOException, InterruptedException {
        return switch (part) {
            case RMA -> RmaPart.run(jobs, choices);
            case BUSY -> List.of(LoadParts.busyTarget(jobs, choices.pace()));
            case THREADS -> List.of(LoadParts.threads(jobs, choices.pace()));
            case RANKS -> List.of(LoadParts.manyRanks(jobs, choices.pace(), choices.quick ? 3 : 8));
            case AGED -> List.of(AgedPart.run(jobs, choices));
            case SWEEP -> List.of(SweepPart.run(jobs, choices));
            case IDLE -> List.of(CostParts.idle(choices.pace()));
            case START -> List.of(CostParts.start(Objects.requireNonNull(openMpi), choices.quick));
            case DEMO -> List.of(DemoPart.run(folder, text, textBytes(), choices.quick));
            case STORAGE -> List.of(StoragePart.run(folder, choices));
        };
    }

    private List<Table> machine() throws IOException {
        String processor = Files.readAllLines(Path.of("/proc/cpuinfo"), ISO_8859_1).stream()
                .filter(line -> line.startsWith("model name"))
                .map(line -> line.substring(line.indexOf(':') + 1).strip())
                .findFirst()
                .orElse(System.getProperty("os.arch"));
        Table table = new Table(
                "machine",
                "Machine",
                "processor=Processor",
                "cores=Cores",
                "jdk=JDK",
                "openMpi=Open MPI",
                "roundNs=A round");
        table.add(
                processor,
                Cell.count(Runtime.getRuntime().availableProcessors()),
                Runtime.version(),
                openMpi == null ? Cell.NONE : openMpi.version,
                Cell.time((double) choices.pace().roundNanos()));
        return List.of(table);
    }
}
