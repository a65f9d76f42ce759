package dev.yonder.launcher.demo;

import dev.yonder.launcher.embed.Installation;
import dev.yonder.launcher.embed.Scratch;
import dev.yonder.launcher.job.Job;
import dev.yonder.launcher.job.Launch;
import dev.yonder.launcher.job.Usage;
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
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "demo",
        description = {
            "Count words with 4 ranks, by remote atomics, while their transport is stopped, updated and started.",
            "COUNT WORD lines go to standard output, and the narration to standard error."
        },
        customSynopsis = "yonder demo [--top N] [FILE...]",
        footer = "%nExample:%n  yonder demo --top 20 book.txt")
public final class DemoCommand implements Callable<Integer> {
    private static final int RANKS = 4;
    /** The most that the example takes, and more words than a rank can hold. */
    private static final int MAX_TOP = 999_999_999;
    /** How the example's line starts once it has read its input. */
    private static final String MERGING = "adding the tallies";

    @Option(names = "--top", paramLabel = "N", description = "Print the N commonest words; 10 by default, 0 for all.")
    long top = 10;

    @Parameters(
            paramLabel = "FILE",
            description = "A file, a folder of files, a pipe, or - for standard input. By default, Yonder's own docs.")
    List<String> files = new ArrayList<>();

    @Override
    public Integer call() throws IOException, InterruptedException {
        Usage.requireAtLeast("--top", top, 0);
        List<String> inputs = files.isEmpty() ? ownDocs() : forRanks(files);
        Path swapping = Files.createFile(Scratch.newFolder().resolve("swapping"));
        Path program = Installation.home().resolve("examples/WordCount.java");
        CountDownLatch merging = new CountDownLatch(1);
        System.err.println(RANKS + " ranks run examples/WordCount.java on "
                + (files.isEmpty()
                        ? "Yonder's docs"
                        : files.size() == 1 ? files.getFirst() : files.size() + " inputs"));
        Launch launch = Launch.of(program)
                .arguments(List.of("--top", "" + Math.min(top, MAX_TOP)))
                .jvmOption("-DrepeatWhile=" + swapping)
                // The job is short and may have more ranks than cores, so the optimising compiler would not pay.
                .jvmOption("-XX:TieredStopAtLevel=1")
                .arguments(inputs)
                .failFast()
                .onErrorLine(line -> {
                    System.err.println(line);
                    if (line.startsWith(MERGING)) {
                        merging.countDown();
                    }
                });
        try (Job job = launch.start(RANKS)) {
            job.await(merging, "they could count");
            new SwapNarrator(job.control()).run();
            Files.delete(swapping);
            return job.waitFor();
        }
    }

    private static List<String> ownDocs() throws IOException {
        Path home = Installation.home();
        Path readme = home.resolve("README.md");
        String docs = home.resolve("docs").toString();
        return forRanks(Files.exists(readme) ? List.of(readme.toString(), docs) : List.of(docs));
    }

    /** Checks the inputs before any rank starts, and names them so that other processes can open them. */
    private static List<String> forRanks(List<String> names) throws IOException {
        List<String> paths = new ArrayList<>();
        for (String name : names) {
            Usage.require(!name.isEmpty(), "a file's name is empty");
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
