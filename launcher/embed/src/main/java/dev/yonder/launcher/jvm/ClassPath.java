package dev.yonder.launcher.jvm;

import dev.yonder.launcher.embed.Scratch;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.StringJoiner;

/** Writes entries as the class path of another JVM. */
public final class ClassPath {
    private ClassPath() {}

    /**
     * A class path cannot quote its separator, so an entry that holds one is named by a link, which lasts as long as this
     * process. The JVM follows the link before it reads a jar's own {@code Class-Path}.
     *
     * @throws IllegalArgumentException if the runtime folder, where links are kept, holds the separator too
     */
    public static String of(List<Path> entries) {
        StringJoiner joined = new StringJoiner(File.pathSeparator);
        for (Path entry : entries) {
            joined.add((isSplit(entry) ? linkTo(entry) : entry).toString());
        }
        return joined.toString();
    }

    private static boolean isSplit(Path entry) {
        return entry.toString().contains(File.pathSeparator);
    }

    private static Path linkTo(Path entry) {
        try {
            Path folder = Scratch.newFolder();
            if (isSplit(folder)) {
                throw new IllegalArgumentException(
                        "the runtime folder " + folder.getParent()
                                + " has a colon, which separates Java's class path; set YONDER_RUNTIME_DIR to a folder without one");
            }
            return Files.createSymbolicLink(folder.resolve("entry.jar"), entry.toAbsolutePath());
        } catch (IOException e) {
            throw new UncheckedIOException("cannot make a link to " + entry + ", whose path has a colon", e);
        }
    }
}
