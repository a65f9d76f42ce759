package dev.yonder.benchmarks.compare;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.benchmarks.Ranks;
import dev.yonder.launcher.embed.Installation;
import dev.yonder.launcher.embed.Scratch;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Runs other programs. One that is run to its end and fails throws with what it printed. */
final class Commands {
    static final File NO_INPUT = new File("/dev/null");

    private Commands() {}

    /** Returns this installation's command line, as a user starts it once it is built. */
    static ProcessBuilder yonder(String... arguments) {
        Path script = Installation.home().resolve("bin/yonder");
        ProcessBuilder builder = new ProcessBuilder(new ArrayList<>(List.of(arguments)));
        builder.command()
                .addFirst((Files.exists(script) ? script : Installation.home().resolve("yonder")).toString());
        builder.environment().put("YONDER_NO_BUILD", "1");
        return builder.redirectInput(NO_INPUT);
    }

    /** Starts a program that takes the commands of {@link Ranks}. Only its errors are shown. */
    static Ranks.Processes start(ProcessBuilder command) throws IOException {
        Process process = command.redirectInput(NO_INPUT)
                .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        return new Ranks.Processes(process::isAlive, process::destroy);
    }

    static String output(ProcessBuilder command) throws IOException, InterruptedException {
        Path file = Scratch.newFolder().resolve("output");
        time(List.of(command.redirectInput(NO_INPUT).redirectErrorStream(true)), file);
        return text(file);
    }

    /** Returns the nanoseconds that a pipeline took to write its output to a file. */
    static long time(List<ProcessBuilder> pipeline, Path output) throws IOException, InterruptedException {
        Path errors = Files.writeString(output.resolveSibling("errors"), "");
        pipeline.forEach(command -> command.redirectError(ProcessBuilder.Redirect.appendTo(errors.toFile())));
        pipeline.getLast().redirectOutput(output.toFile());
        long start = System.nanoTime();
        List<Process> processes = ProcessBuilder.startPipeline(pipeline);
        Thread ender = new Thread(() -> processes.forEach(Process::destroy));
        Runtime.getRuntime().addShutdownHook(ender);
        for (Process process : processes) {
            process.waitFor();
        }
        long nanos = System.nanoTime() - start;
        Runtime.getRuntime().removeShutdownHook(ender);
        // From the end, since a failure there also breaks the pipes before it.
        for (int i = processes.size() - 1; i >= 0; i--) {
            if (processes.get(i).exitValue() != 0) {
                ProcessBuilder command = pipeline.get(i);
                throw new IOException("%s ended with status %d: %s"
                        .formatted(
                                command.command().getFirst(),
                                processes.get(i).exitValue(),
                                text(command.redirectErrorStream() ? output : errors)));
            }
        }
        return nanos;
    }

    private static String text(Path file) throws IOException {
        return new String(Files.readAllBytes(file), UTF_8).strip();
    }
}
