package dev.yonder.harness;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The checkout that the tests run in. */
public final class Checkout {
    private Checkout() {}

    /** Returns the folder that holds {@code ./yonder}. */
    public static Path root() {
        Path start = Path.of("").toAbsolutePath();
        for (Path folder = start; folder != null; folder = folder.getParent()) {
            if (Files.isRegularFile(folder.resolve("yonder")) && Files.isDirectory(folder.resolve("itests"))) {
                return folder;
            }
        }
        throw new IllegalStateException("no folder above " + start + " holds ./yonder");
    }

    /** Returns the tests' class path without Yonder and OSGi, which ranks get from the launcher as any program does. */
    public static String testClassPath() {
        String all = System.getProperty("surefire.test.class.path", System.getProperty("java.class.path"));
        Path root = root();
        return Stream.of(all.split(File.pathSeparator, -1))
                .filter(entry -> !entry.isEmpty())
                .filter(entry -> !Path.of(entry).startsWith(root.resolve("bundles")))
                .filter(entry -> Stream.of("launcher/embed", "launcher/service", "packaging")
                        .noneMatch(folder -> Path.of(entry).startsWith(root.resolve(folder))))
                .filter(entry -> !Path.of(entry)
                        .getFileName()
                        .toString()
                        .matches("(osgi\\.core|org\\.apache\\.felix\\.framework)-.*"))
                .collect(Collectors.joining(File.pathSeparator));
    }

    /** Returns a file of the programs that {@code .ci/run} installs for the tests. */
    public static Path installed(String name) {
        return Path.of(
                System.getenv().getOrDefault("XDG_CACHE_HOME", System.getProperty("user.home") + "/.cache"),
                "yonder",
                name);
    }
}
