package dev.yonder.launcher.embed;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The classes of a rank, as {@code lib/archive-classes} has saved them. {@code bin/yonder} has the same rules for its own. */
public final class AotCache {
    /** A JVM does not start with both one of these and a cache. A file of options could hold one. */
    private static final Pattern CONFLICTING_OPTION =
            Pattern.compile("-XX:\\S*(AOT|Archive|ClassList|OptionsFile)|-Xshare|(^|\\s)@");

    private AotCache() {}

    /** Returns the option that uses the cache, if it fits this installation, this JDK and a JVM's other options. */
    public static Optional<String> optionBeside(List<String> others) {
        Stream<String> inherited = Stream.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS")
                .map(System::getenv)
                .filter(Objects::nonNull);
        if (Stream.concat(others.stream(), inherited).anyMatch(CONFLICTING_OPTION.asPredicate())) {
            return Optional.empty();
        }
        List<Path> jars = Installation.classPath();
        Path cache = jars.getFirst().resolveSibling("rank.aot");
        return fits(cache, jars) ? Optional.of("-XX:AOTCache=" + cache) : Optional.empty();
    }

    /** The JVM checks too, but when it refuses a cache it goes without the JDK's own archive as well. */
    private static boolean fits(Path cache, List<Path> jars) {
        try {
            FileTime made = Files.getLastModifiedTime(cache);
            for (Path jar : jars) {
                if (Files.getLastModifiedTime(jar).compareTo(made) > 0) {
                    return false;
                }
            }
            return Files.isReadable(cache)
                    && Files.readString(cache.resolveSibling("aot.stamp"))
                            .equals(System.getProperty("java.version") + " " + cache.getParent() + "\n");
        } catch (IOException _) {
            return false;
        }
    }
}
