package dev.yonder.benchmarks.compare;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.yonder.launcher.job.Usage;
import dev.yonder.spi.Units;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "compare",
        description = {
            "Run Yonder beside Open MPI 5, alternately, and say which targets are met. The table of targets takes about 10"
                    + " minutes on a quiet machine. Its rows, with the names that --case takes:",
            "  long     whole programs of 5 s: cg, sort, stencil, hash-table",
            "  short    the same, of 0.5 s",
            "  sizes    1 B to 4 KiB: put, get, put-mixed, get-mixed",
            "  words    8 bytes on shm: put, get, fetch-add, compare-swap, burst",
            "  updates  strided, accumulate",
            "  lock     lock",
            "  sync     barrier, allreduce, fence, post-start, round-trip",
            "  bulk     4 MiB: allreduce, broadcast, alltoall",
            "  crowd    4 and 8 ranks: barrier, allreduce",
            "  ring     the cases of sizes and words, with the direct lane off",
            "  start    a job that joins and leaves, against mpirun's",
            "These parts run only when they are named, or with 'all':",
            "  rma      the cases of 'bench rma', with floors, tails and allocation",
            "  busy     a target that computes, against a raw blocking round trip",
            "  threads  puts from two threads, against a bare copy's speed-up",
            "  tls      puts over TCP with core.encrypt=all, against those in the clear",
            "  aged     rma's cases after using both transports, and after 100 swaps",
            "  idle     an idle rank's CPU time and memory",
            "  counters put, get, fetch-add and barrier, against the same uncounted",
            "  handles  open handles, against a window, UCX and Valkey:",
            "           get, scatter, hit, contact",
            "  outsiders  a get beside idle outsiders, against the same with none",
            "  demo     the demo, against tr | sort | uniq -c",
            "  storage  batched reads, against fio",
            "Wrong data fails the command; a missed target does not."
        },
        footer = "%nExample:%n  yonder bench compare short --route shm --case cg")
public final class CompareBench implements Callable<Integer> {
    private static final String ALL = "all";

    @Parameters(paramLabel = "PART", description = "The rows and parts to run; by default, every row.")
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
            names = "--valkey",
            paramLabel = "DIR",
            description = "Valkey's prefix; by default ~/.cache/yonder/valkey, or else the one on the path.")
    @Nullable
    Path valkeyPrefix;

    @Option(names = "--outsiders", paramLabel = "N", description = "How many outsiders are idle; 1,000 by default.")
    @Nullable
    Integer outsiders;

    @Option(names = "--no-plain", description = "Do not also time the warm rows under plain java.")
    boolean noPlain;

    @Option(
            names = "--write",
            paramLabel = "FILE",
            description =
                    "Also refresh the tables that this Markdown file has, or add all if it has none. May be repeated.")
    List<Path> write = new ArrayList<>();

    @Option(names = "--text", paramLabel = "FILE", description = "The demo's text; by default, seeded words.")
    @Nullable
    Path text;

    @Option(names = "--text-size", paramLabel = "SIZE", description = "The size of the seeded text; 30MB by default.")
    @Nullable
    String textSize;

    @Option(
            names = "--dir",
            paramLabel = "DIR",
            description = "Where demo and storage make their files; by default, with temporary files.")
    Path folder = Path.of(System.getProperty("java.io.tmpdir"));

    private @Nullable OpenMpi openMpi;
    private @Nullable HandlesPart handles;

    @Override
    public Integer call() throws IOException, InterruptedException {
        List<Object> named = namedParts();
        List<Row> rows = Stream.of(Row.values()).filter(named::contains).toList();
        List<Part> chosen = Stream.of(Part.values()).filter(named::contains).toList();
        checkOptions();
        List<ProgramRows.Point> programs = ProgramRows.choose(rows, choices);
        List<StepRows.Point> steps = StepRows.choose(rows, choices);
        boolean timesStart = rows.contains(Row.START)
                && choices.cases.isEmpty()
                && choices.routes().contains(Route.SHM);
        boolean hasTargets = !programs.isEmpty() || !steps.isEmpty() || timesStart;
        Usage.require(hasTargets || !chosen.isEmpty(), "--route and --case leave nothing to measure in these rows");
        boolean needsTransport = chosen.contains(Part.HANDLES) || chosen.contains(Part.OUTSIDERS);
        Usage.require(
                !needsTransport || !choices.transports().isEmpty(), "handles and outsiders need --route shm or tcp");
        List<Page> pages = new ArrayList<>();
        for (Path file : write) {
            pages.add(new Page(file));
        }
        Report report = new Report(choices.json, pages);
        openMpi = hasTargets || chosen.contains(Part.RMA) ? new OpenMpi(prefix) : null;
        handles = chosen.contains(Part.HANDLES) ? new HandlesPart(choices, prefix, valkeyPrefix) : null;
        report.add(machine());
        if (hasTargets) {
            runRows(report, programs, steps, timesStart);
        }
        runParts(report, chosen);
        report.finish();
        return ExitCode.OK;
    }

    private List<Object> namedParts() {
        List<Object> known = new ArrayList<>(List.of(Row.values()));
        if (parts.isEmpty()) {
            return known;
        }
        known.addAll(List.of(Part.values()));
        known.add(ALL);
        List<Object> named = Choices.pick("part", parts, known);
        return named.contains(ALL) ? known : named;
    }

    private void runRows(
            Report report, List<ProgramRows.Point> programs, List<StepRows.Point> steps, boolean timesStart)
            throws IOException, InterruptedException {
        OpenMpi peer = Objects.requireNonNull(openMpi);
        Scoreboard scoreboard = new Scoreboard();
        if (!programs.isEmpty()) {
            report.add(new ProgramRows(scoreboard, peer, choices).run(programs));
        }
        if (!steps.isEmpty()) {
            report.add(new StepRows(scoreboard, choices.timing(), !noPlain).run(peer, steps));
        }
        if (timesStart) {
            report.add(CostParts.start(scoreboard, peer, choices));
        }
        report.add(scoreboard.table());
    }

    private void runParts(Report report, List<Part> chosen) throws IOException, InterruptedException {
        try (Jobs jobs = new Jobs(openMpi, 2)) {
            for (Part part : chosen) {
                if (!part.usesJobs()) {
                    jobs.endAll();
                }
                long start = System.nanoTime();
                run(part, jobs, report);
                double nanos = (double) (System.nanoTime() - start);
                System.err.println(part + " took " + Cell.time(nanos).text());
            }
        }
    }

    private void checkOptions() {
        List<Object> cases = new ArrayList<>();
        Example.ALL.forEach(example -> cases.add(example.name()));
        for (Row row : Row.values()) {
            Step.of(row, false).forEach(step -> cases.add(step.name()));
        }
        cases.addAll(RmaCase.ALL);
        cases.addAll(List.of(HandleCase.values()));
        cases.add(ContactRows.CASE);
        choices.check(cases);
        Usage.requireBetween("--outsiders", idleOutsiders(), 1, OutsidersPart.MOST);
        textBytes();
        boolean isWritable = Files.isDirectory(folder) && Files.isWritable(folder);
        Usage.require(isWritable, "--dir is %s, which is not a folder that can be written", folder);
        Usage.require(text == null || textSize == null, "give --text or --text-size, not both");
        boolean isReadable = text == null || (Files.isRegularFile(text) && Files.isReadable(text));
        Usage.require(isReadable, "--text is %s, which is not a readable file", text);
    }

    private int idleOutsiders() {
        return outsiders != null ? outsiders : choices.quick ? 4 : 1000;
    }

    private long textBytes() {
        return Units.bytes("--text-size", textSize != null ? textSize : choices.quick ? "1MB" : "30MB");
    }

    private void run(Part part, Jobs jobs, Report report) throws IOException, InterruptedException {
        switch (part) {
            case RMA -> RmaPart.run(jobs, choices, report);
            case BUSY -> report.add(LoadParts.busyTarget(jobs, choices.timing()));
            case THREADS -> report.add(LoadParts.threads(jobs, choices.timing()));
            case TLS -> report.add(TlsPart.run(jobs, choices.timing()));
            case AGED -> report.add(AgedPart.run(jobs, choices));
            case IDLE -> report.add(CostParts.idle(choices.timing()));
            case COUNTERS -> report.add(CountersPart.run(choices));
            case HANDLES -> Objects.requireNonNull(handles).run(report);
            case OUTSIDERS -> report.add(OutsidersPart.run(idleOutsiders(), choices));
            case DEMO -> report.add(DemoPart.run(folder, text, textBytes(), choices));
            case STORAGE -> report.add(StoragePart.run(folder, choices));
        }
    }

    private Table machine() throws IOException {
        String processor = Files.readAllLines(Path.of("/proc/cpuinfo"), ISO_8859_1).stream()
                .filter(line -> line.startsWith("model name"))
                .map(line -> line.substring(line.indexOf(':') + 1).strip())
                .findFirst()
                .orElse(System.getProperty("os.arch"));
        return new Table("machine", "Machine")
                .newRow()
                .put("processor", "Processor", processor)
                .put("cores", "Cores", Cell.count(Runtime.getRuntime().availableProcessors()))
                .put("jdk", "JDK", Runtime.version())
                .put("openMpi", "Open MPI", openMpi == null ? Cell.NONE : openMpi.version);
    }
}
