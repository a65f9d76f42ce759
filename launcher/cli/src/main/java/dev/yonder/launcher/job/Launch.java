package dev.yonder.launcher.job;

import dev.yonder.control.JobKey;
import dev.yonder.control.process.Jvm;
import dev.yonder.launcher.embed.Installation;
import dev.yonder.launcher.embed.LaunchSettings;
import dev.yonder.launcher.embed.Placement;
import dev.yonder.launcher.embed.Scratch;
import dev.yonder.launcher.jvm.ClassPath;
import dev.yonder.launcher.jvm.JvmOptions;
import dev.yonder.launcher.jvm.RankMain;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What to start, and how: {@code Launch.of(file).transport("tcp").onLine(lines::add).start(4)}. A bad setting or name
 * throws {@link IllegalArgumentException} at the start. Not thread-safe.
 */
public final class Launch {
    private final @Nullable Path file;
    private final String name;
    private final List<String> arguments = new ArrayList<>();
    private final List<String> classPath = new ArrayList<>();
    private final List<String> jvmOptions = new ArrayList<>(JvmOptions.ofEnvironment());
    final Map<String, String> settings = new LinkedHashMap<>();
    boolean failFast;
    int restarts;
    boolean plainJava;

    @Nullable
    Consumer<String> outputReader;

    @Nullable
    Consumer<String> errorReader;

    private Launch(@Nullable Path file, String name) {
        this.file = file;
        this.name = name;
    }

    /** Launches a {@code .java} file, an executable jar or a bundle. */
    public static Launch of(Path program) {
        return new Launch(program, String.valueOf(program.getFileName()).replaceFirst("\\.[^.]*$", ""));
    }

    /** Launches a class of the added class path, or of Yonder's. */
    public static Launch ofClass(String mainClass) {
        return new Launch(null, mainClass);
    }

    /** Launches a class with the jar that holds it. Ranks do not get that jar's dependencies. */
    public static Launch of(Class<?> mainClass) {
        return ofClass(mainClass.getName()).classPath(ClassPath.of(List.of(Installation.jarOf(mainClass))));
    }

    public Launch arguments(List<String> more) {
        arguments.addAll(more);
        return this;
    }

    /** Adds entries in the form of {@code java --class-path}. */
    public Launch classPath(String entries) {
        classPath.add(entries);
        return this;
    }

    public Launch jvmOption(String option) {
        jvmOptions.add(option);
        return this;
    }

    public Launch set(String key, String value) {
        settings.put(key, value);
        return this;
    }

    /** Starts only this transport, such as {@code tcp}. */
    public Launch transport(String transport) {
        return set(LaunchSettings.TRANSPORT_ONLY, transport);
    }

    /** Makes the first rank that fails end the others. */
    public Launch failFast() {
        failFast = true;
        return this;
    }

    /** Starts a rank that fails again, at most this many times in all. */
    public Launch restart(int times) {
        Usage.require(times >= 0, "--restart takes 0 or more, and not %s", times);
        restarts = times;
        return this;
    }

    /** Gives the ranks only the JVM flags that every program is told to give. Nothing ends them if this JVM is killed. */
    public Launch plainJava() {
        plainJava = true;
        return this;
    }

    /** Gives the ranks' lines, one at a time and without their ends, to the reader and not to standard output. */
    public Launch onLine(Consumer<String> reader) {
        outputReader = reader;
        return this;
    }

    /** As {@link #onLine}, for standard error and the launcher's reports of failed ranks. */
    public Launch onErrorLine(Consumer<String> reader) {
        errorReader = reader;
        return this;
    }

    /** Starts this many ranks on this machine. */
    public Job start(int ranks) throws IOException {
        return Job.start(this, ranks);
    }

    /** Runs this many ranks to their end, and returns their lines; or throws that {@code what} failed. */
    public List<String> linesOf(int ranks, String what) throws IOException, InterruptedException {
        List<String> lines = new ArrayList<>();
        try (Job job = failFast().onLine(lines::add).start(ranks)) {
            if (job.waitFor() != 0) {
                throw new IOException(what + " failed");
            }
        }
        return lines;
    }

    /** Makes this process the rank that the environment names. Returns only by throwing. */
    public void exec() throws IOException {
        Settings place = LaunchSettings.ofProcess(settings).core();
        if (place.bootstrap().isEmpty() && place.get(Settings.JOB_SIZE).isEmpty()) {
            refuseOtherLaunchers();
        }
        Optional<Path> keyFile = place.keyFile();
        if (keyFile.isPresent()) {
            // Refused here, it is one line and not the program's stack trace.
            JobKey _ = JobKey.read(keyFile.get());
        }
        List<String> command = command(Scratch.newFolder(), false);
        command.add(1, "-D" + Placement.TAKEN_PROPERTY + "=" + Placement.takenByOthers());
        Exec.replaceProcess(command, Placement.TAKEN_VARIABLE, Placement.takenBy(System.getenv()));
    }

    /** Their tasks would each run alone, as a job of one rank, and give wrong results in silence. */
    private static void refuseOtherLaunchers() {
        Map<String, String> environment = Placement.environment();
        for (String variable : List.of("SLURM_STEP_NUM_TASKS", "PMI_SIZE", "OMPI_COMM_WORLD_SIZE")) {
            String tasks = environment.getOrDefault(variable, "1");
            if (!tasks.equals("1")) {
                throw new IllegalArgumentException(variable + " is " + tasks
                        + ", but the launcher offers no PMIx; use 'srun --mpi=pmix' or Open MPI's mpirun, or set"
                        + " YONDER_RANK, YONDER_SIZE, YONDER_ROOT and YONDER_KEY_FILE");
            }
        }
    }

    /** Returns the program's name, as the start of a job's. */
    String shortName() {
        String last = name.substring(name.lastIndexOf('.') + 1).replaceAll("[^\\w-]|^-", "_");
        return last.substring(0, Math.min(last.length(), 64));
    }

    /** Returns a rank's command, after compiling a source file into the scratch folder. */
    List<String> command(Path scratch, boolean endsWithLauncher) throws IOException {
        List<Path> libraries = Stream.concat(Installation.classPath().stream(), Program.expand(classPath).stream())
                .toList();
        Program program = file == null
                ? new Program(name, List.of(), List.of())
                : Program.prepare(file, libraries, jvmOptions.contains("--enable-preview"), scratch);
        List<String> command = new ArrayList<>();
        command.add(Jvm.command());
        command.addAll(plainJava ? Installation.jvmFlags() : JvmOptions.endingWith(jvmOptions));
        settings.forEach((key, value) -> command.add("-D" + LaunchSettings.PROPERTY_PREFIX + key + "=" + value));
        if (endsWithLauncher) {
            command.add("-D" + RankMain.JOB_FOLDER_PROPERTY + "=" + scratch);
        }
        command.add("-cp");
        command.add(ClassPath.of(
                Stream.concat(libraries.stream(), program.classPath().stream()).toList()));
        if (!plainJava) {
            command.add(RankMain.class.getName());
        }
        command.add(program.mainClass());
        command.addAll(program.arguments());
        command.addAll(arguments);
        return command;
    }
}
