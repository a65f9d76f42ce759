package dev.yonder.benchmarks.compare;

import java.io.File;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Where the programs that Yonder is compared with are installed. */
final class Prefixes {
    private Prefixes() {}

    /** Returns the prefix of this name in the user's cache, which need not exist. */
    static Path cached(String name) {
        String home = System.getenv().getOrDefault("HOME", System.getProperty("user.home"));
        return Path.of(System.getenv().getOrDefault("XDG_CACHE_HOME", home + "/.cache"), "yonder", name);
    }

    /** Looks for a folder of programs in the cached prefix, and then on the path. */
    static Optional<Path> findBin(String name, Predicate<Path> isWanted) {
        Stream<Path> onPath = Stream.of(System.getenv().getOrDefault("PATH", "").split(File.pathSeparator, -1))
                .filter(folder -> !folder.isEmpty())
                .map(Path::of);
        return Stream.concat(Stream.of(cached(name).resolve("bin")), onPath)
                .filter(isWanted)
                .findFirst();
    }
}
