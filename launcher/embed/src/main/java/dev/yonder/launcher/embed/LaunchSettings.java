package dev.yonder.launcher.embed;

import dev.yonder.control.JobKey;
import dev.yonder.settings.Settings;
import dev.yonder.settings.Spelling;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.System.Logger.Level;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A plain program's settings: where they come from, and the ones that the launcher itself reads. */
public final class LaunchSettings {
    /** Starts only this transport; the others are installed and stopped. */
    public static final String TRANSPORT_ONLY = "transport.only";
    /** A folder whose jars are installed as backends. */
    public static final String DEPLOY_DIR = "deploy.dir";
    /** The least level that goes to standard error, if the program has no SLF4J provider. */
    public static final String LOG_LEVEL = "log.level";

    /** What goes before a setting's key in a system property. */
    public static final String PROPERTY_PREFIX = "yonder.";
    /** The environment variables that give a rank its place in a job. */
    public static final Map<String, String> VARIABLES = Map.of(
            Settings.JOB_RANK, "YONDER_RANK",
            Settings.JOB_SIZE, "YONDER_SIZE",
            Settings.JOB_ROOT, "YONDER_ROOT",
            Settings.JOB_KEY_FILE, "YONDER_KEY_FILE",
            Settings.JOB_NAME, "YONDER_JOB");

    /** The variables that describe the host, and so hold for any job on it. */
    private static final Map<String, String> HOST_VARIABLES =
            Map.of(Settings.JOB_INTERFACE, "YONDER_INTERFACE", "pmix.library", "YONDER_PMIX_LIBRARY");

    static final String DEFAULT_LOG_LEVEL = "warn";

    private static final String TRANSPORT_ARTIFACT = Features.backendPrefix("transport");

    private final Map<String, String> values = new TreeMap<>();
    private final Settings core;
    private final @Nullable JobKey key;
    private final Map<String, String> inheritedAtStart;
    private final boolean standalone;

    /** Checks the values, and throws {@link IllegalArgumentException} with one line that names the first bad one. */
    public LaunchSettings(Map<String, String> given) {
        this(Map.of(), given, null, false);
    }

    private LaunchSettings(
            Map<String, String> inherited, Map<String, String> given, @Nullable JobKey key, boolean standalone) {
        this.key = key;
        this.standalone = standalone;
        inheritedAtStart = inherited;
        inherited.forEach((name, value) -> values.put(name, value.strip()));
        given.forEach((name, value) -> values.put(name, value.strip()));
        if (key != null) {
            values.remove(Settings.JOB_KEY_FILE);
        }
        core = new Settings(values);
        if (key == null) {
            core.requireKeyFile();
        }
        Level _ = logLevel();
        core.get(TRANSPORT_ONLY).ifPresent(LaunchSettings::checkTransport);
        deployDir().filter(folder -> !Files.isDirectory(folder)).ifPresent(folder -> {
            throw new IllegalArgumentException(DEPLOY_DIR + " is '" + folder + "', which is not a folder");
        });
    }

    /** Lays the given settings over the system properties, and those over the environment. A size given in any of them wins over PMIx. */
    public static LaunchSettings ofProcess(Map<String, String> given) {
        return ofProcess(given, null);
    }

    /** As {@link #ofProcess(Map)}. The key replaces any key file. */
    static LaunchSettings ofProcess(Map<String, String> given, @Nullable JobKey key) {
        Map<String, String> environment = Placement.environment();
        Map<String, String> inherited = inherited(environment);
        if (environment.containsKey("PMIX_NAMESPACE")
                && environment.containsKey("PMIX_RANK")
                && !inherited.containsKey(Settings.JOB_SIZE)
                && !given.containsKey(Settings.JOB_SIZE)) {
            inherited.putIfAbsent(Settings.JOB_BOOTSTRAP, Settings.BOOTSTRAP_PMIX);
        }
        return new LaunchSettings(inherited, given, key, false);
    }

    /** As {@link #ofProcess(Map, JobKey)}, for a standalone member: one that inherits no {@code job.} setting. */
    static LaunchSettings standalone(Map<String, String> given, @Nullable JobKey key) {
        Map<String, String> inherited = inherited(System.getenv());
        inherited.keySet().removeIf(name -> Settings.trim(name).startsWith("job."));
        return new LaunchSettings(inherited, given, key, true);
    }

    /** Returns the settings that the system properties and the environment give now. */
    static Map<String, String> inherited() {
        return inherited(Placement.environment());
    }

    private static Map<String, String> inherited(Map<String, String> environment) {
        Map<String, String> values = new TreeMap<>();
        for (Map<String, String> variables : List.of(VARIABLES, HOST_VARIABLES)) {
            variables.forEach((key, variable) -> {
                String value = environment.get(variable);
                if (value != null && !value.isBlank()) {
                    values.put(key, value);
                }
            });
        }
        for (String name : System.getProperties().stringPropertyNames()) {
            if (name.startsWith(PROPERTY_PREFIX)) {
                values.put(name.substring(PROPERTY_PREFIX.length()), System.getProperty(name, ""));
            }
        }
        return values;
    }

    public Settings core() {
        return core;
    }

    Map<String, String> values() {
        return values;
    }

    /** Returns what the system properties and the environment gave when these settings were made. */
    Map<String, String> inheritedAtStart() {
        return inheritedAtStart;
    }

    /** Returns the key that the program gave in code. It is never among the {@link #values}. */
    Optional<JobKey> key() {
        return Optional.ofNullable(key);
    }

    /** Returns the key that the program gave in code, or else the one in the key file. */
    Optional<JobKey> readKey() throws IOException {
        return key != null || core.keyFile().isEmpty()
                ? key()
                : Optional.of(JobKey.read(core.keyFile().get()));
    }

    boolean isStandalone() {
        return standalone;
    }

    /** Says whether a bundle is a transport that these settings leave stopped. */
    boolean leavesStopped(String artifact) {
        return artifact.startsWith(TRANSPORT_ARTIFACT)
                && core.get(TRANSPORT_ONLY)
                        .filter(only -> !artifact.equals(TRANSPORT_ARTIFACT + only))
                        .isPresent();
    }

    Optional<Path> deployDir() {
        return core.get(DEPLOY_DIR).filter(folder -> !folder.isEmpty()).map(Path::of);
    }

    Level logLevel() {
        String text = core.get(LOG_LEVEL).orElse(DEFAULT_LOG_LEVEL);
        return switch (text.toLowerCase(Locale.ROOT)) {
            case "error" -> Level.ERROR;
            case "warn" -> Level.WARNING;
            case "info" -> Level.INFO;
            case "debug" -> Level.DEBUG;
            case "trace" -> Level.TRACE;
            default ->
                throw new IllegalArgumentException(
                        LOG_LEVEL + " is '" + text + "', but must be error, warn, info, debug or trace");
        };
    }

    private static void checkTransport(String name) {
        if (!transports().contains(name)) {
            throw new IllegalArgumentException(Spelling.unknown("transport", name, transports()));
        }
    }

    /** Returns the names of the shipped transports. */
    public static List<String> transports() {
        try {
            return Features.backends("transport");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
