package dev.yonder.backend.upmem;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Finds libdpu without loading it. */
final class LibraryFinder {
    static final String SETTING = "dpu.upmem.library";

    private static final String FILE = "libdpu.so";

    private LibraryFinder() {}

    /** Takes the library, its folder, or the folder of an SDK. */
    static Path named(String setting) throws IOException {
        Path named = Path.of(setting).toAbsolutePath();
        return Stream.of(named, named.resolve(FILE), named.resolve("lib").resolve(FILE))
                .filter(Files::isRegularFile)
                .findFirst()
                .orElseThrow(() -> new IOException(
                        SETTING + " is '" + setting + "', which is neither a file nor a folder with " + FILE));
    }

    /** Looks in {@code java.library.path}, which has {@code LD_LIBRARY_PATH}, in {@code UPMEM_HOME} and in the system's folders. */
    static Optional<Path> search() {
        List<String> folders = new ArrayList<>();
        for (String path : Arrays.asList(System.getProperty("java.library.path"), System.getenv("LD_LIBRARY_PATH"))) {
            folders.addAll(path == null ? List.of() : List.of(path.split(File.pathSeparator)));
        }
        Optional.ofNullable(System.getenv("UPMEM_HOME")).ifPresent(home -> folders.add(home + "/lib"));
        folders.addAll(List.of("/usr/local/lib", "/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib"));
        return folders.stream()
                .filter(folder -> !folder.isEmpty())
                .map(folder -> Path.of(folder, FILE).toAbsolutePath())
                .filter(Files::isRegularFile)
                .findFirst();
    }
}
