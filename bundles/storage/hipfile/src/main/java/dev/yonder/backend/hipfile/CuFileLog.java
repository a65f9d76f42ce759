package dev.yonder.backend.hipfile;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.Linker;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Keeps libcufile from making {@code cufile.log} in the working folder, which it does when its driver is opened. */
final class CuFileLog {
    private static final String PATH_VARIABLE = "CUFILE_LOGFILE_PATH";
    private static final String DEFAULT_LEVEL = "ERROR";

    private static final Pattern STRING_OR_COMMENT =
            Pattern.compile("(\"(?:[^\"\\\\]++|\\\\.)*+\")|//[^\n]*|/\\*.*?\\*/", Pattern.DOTALL);
    private static final Pattern LOGGING = Pattern.compile("\"logging\"\\s*:\\s*\\{([^}]*)");
    private static final Pattern FOLDER = Pattern.compile("\"dir\"\\s*:");
    private static final Pattern LEVEL = Pattern.compile("\"level\"\\s*:\\s*\"([^\"]*)\"");

    private static boolean isPlaced;

    private CuFileLog() {}

    /**
     * Unless the user has chosen the log's place, discards it, or keeps it with the temporary files if a level asks for more. The
     * library ignores its own setters for the place.
     */
    static synchronized void keepOutOfWorkingFolder() throws IOException {
        String logging = loggingSection();
        if (isPlaced
                || System.getenv(PATH_VARIABLE) != null
                || FOLDER.matcher(logging).find()) {
            return;
        }
        Matcher inFile = LEVEL.matcher(logging);
        String level =
                System.getenv().getOrDefault("CUFILE_LOGGING_LEVEL", inFile.find() ? inFile.group(1) : DEFAULT_LEVEL);
        Path log =
                level.equalsIgnoreCase(DEFAULT_LEVEL) ? Path.of("/dev/null") : Files.createTempFile("cufile", ".log");
        Library libc = new Library("libc", Linker.nativeLinker().defaultLookup());
        try (Arena arena = Arena.ofConfined()) {
            // It keeps a value that native code has set since the JVM started.
            libc.function("setenv")
                    .call(
                            arena.allocateFrom(PATH_VARIABLE).address(),
                            arena.allocateFrom(log.toString()).address());
        }
        isPlaced = true;
    }

    private static String loggingSection() {
        String settings = Optional.ofNullable(System.getenv("CUFILE_ENV_PATH_JSON"))
                .flatMap(CuFileLog::read)
                .or(() -> read("/etc/cufile.json"))
                .orElse("");
        Matcher section = LOGGING.matcher(STRING_OR_COMMENT.matcher(settings).replaceAll("$1"));
        return section.find() ? section.group(1) : "";
    }

    private static Optional<String> read(String file) {
        try {
            return Optional.of(Files.readString(Path.of(file), ISO_8859_1));
        } catch (IOException | InvalidPathException _) {
            return Optional.empty();
        }
    }
}
