package dev.yonder.launcher.demo;

import dev.yonder.launcher.embed.Installation;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.AccessMode;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.spi.FileSystemProvider;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Checks the demo's inputs before any rank starts, and names them so that other processes can open them. */
final class Inputs {
    private Inputs() {}

    static List<String> ownDocs() throws IOException {
        Path home = Installation.home();
        Path readme = home.resolve("README.md");
        String docs = home.resolve("docs").toString();
        return forRanks(Files.exists(readme) ? List.of(readme.toString(), docs) : List.of(docs));
    }

    static List<String> forRanks(List<String> names) throws IOException {
        List<String> paths = new ArrayList<>();
        for (String name : names) {
            if (name.isEmpty()) {
                throw new IllegalArgumentException("a file's name is empty");
            }
            Path path = Path.of(name.equals("-") || name.equals("/dev/stdin") ? "/dev/fd/0" : name);
            try {
                requireReadable(path);
            } catch (FileSystemException e) {
                throw new IOException("cannot read " + e.getFile() + ": " + reason(e), e);
            }
            // A shell's <(command) is /dev/fd/N, whose real folder is this process's own under /proc.
            Path folder = path.getParent();
            paths.add(
                    folder == null
                            ? name
                            : folder.toRealPath().resolve(path.getFileName()).toString());
        }
        return paths;
    }

    /** Opens no file, because closing a pipe again would end its writer. */
    private static void requireReadable(Path path) throws IOException {
        FileSystemProvider provider = path.getFileSystem().provider();
        provider.checkAccess(path, AccessMode.READ);
        if (Files.isDirectory(path)) {
            try (Stream<Path> below = Files.walk(path.resolve("."))) {
                for (Path file : below.filter(Files::isRegularFile).toList()) {
                    provider.checkAccess(file, AccessMode.READ);
                }
            } catch (UncheckedIOException e) {
                throw e.getCause();
            }
        }
    }

    private static String reason(FileSystemException failure) {
        return switch (failure) {
            case NoSuchFileException _ -> "there is no such file";
            case AccessDeniedException _ -> "permission denied";
            default -> String.valueOf(failure.getReason());
        };
    }
}
