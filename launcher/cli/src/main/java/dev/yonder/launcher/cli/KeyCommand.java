package dev.yonder.launcher.cli;

import dev.yonder.control.JobKey;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Parameters;

@Command(
        name = "key",
        description = "Write a new random key to a file that only you can read. An existing file is left alone.",
        footer = "%nExample:%n  yonder key pool.key")
public final class KeyCommand implements Callable<Integer> {
    @Parameters(index = "0", paramLabel = "FILE", description = "The new file.")
    Path file = Path.of("");

    @Override
    public Integer call() throws IOException {
        try {
            JobKey.random().writeNew(file);
        } catch (FileAlreadyExistsException _) {
            throw new IOException(
                    file + " exists, and processes may be using it as their key; delete it first to make another");
        }
        return ExitCode.OK;
    }
}
