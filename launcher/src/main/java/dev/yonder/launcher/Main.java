package dev.yonder.launcher;

import dev.yonder.YonderException;
import dev.yonder.launcher.bench.BenchCommand;
import dev.yonder.launcher.cli.CtlCommand;
import dev.yonder.launcher.cli.ExecCommand;
import dev.yonder.launcher.cli.InfoCommand;
import dev.yonder.launcher.cli.JobsCommand;
import dev.yonder.launcher.cli.RunCommand;
import dev.yonder.launcher.cli.ShellCommand;
import dev.yonder.launcher.cli.TopCommand;
import dev.yonder.launcher.demo.DemoCommand;
import dev.yonder.launcher.embed.Installation;
import dev.yonder.launcher.offload.NewPluginCommand;
import dev.yonder.launcher.offload.ServiceCommand;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.util.List;
import java.util.Objects;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.UnmatchedArgumentException;

/**
 * The {@code yonder} command. A subcommand throws {@link IllegalArgumentException} for a usage error (status 2), and
 * {@link IOException} or {@link YonderException} for a failure (status 1); the user sees the message alone.
 */
@Command(
        name = "yonder",
        description = "Runs and operates jobs whose ranks read, write and update each other's memory.",
        synopsisSubcommandLabel = "COMMAND",
        footer = "%nExample:%n  yonder run -n 4 Tickets.java",
        subcommands = {
            DemoCommand.class,
            RunCommand.class,
            ExecCommand.class,
            JobsCommand.class,
            CtlCommand.class,
            TopCommand.class,
            ShellCommand.class,
            InfoCommand.class,
            ServiceCommand.class,
            NewPluginCommand.class,
            BenchCommand.class,
        })
public final class Main {
    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            scope = ScopeType.INHERIT,
            description = "Show this help.")
    boolean help;

    @Option(names = "--version", versionHelp = true, description = "Show the version.")
    boolean version;

    private Main() {}

    public static void main(String[] arguments) {
        CommandLine line = new CommandLine(new Main())
                .setExpandAtFiles(false)
                .setParameterExceptionHandler(Main::misused)
                .setExecutionExceptionHandler(Main::failed);
        line.getCommandSpec().version("Yonder " + Installation.version());
        for (String name : List.of("run", "exec")) {
            // PROGRAM ends the options, and a JVM option may look like one of ours.
            Objects.requireNonNull(line.getSubcommands().get(name))
                    .setStopAtPositional(true)
                    .setAllowOptionsAsOptionParameters(true);
        }
        System.exit(line.execute(arguments));
    }

    private static int misused(ParameterException error, String[] arguments) {
        CommandLine command = error.getCommandLine();
        String message = String.valueOf(error.getMessage()).replaceAll("\\s*\\R\\s*", " ");
        if (error instanceof UnmatchedArgumentException unmatched
                && !unmatched.isUnknownOption()
                && command.getParent() == null) {
            message = "there is no command '" + unmatched.getUnmatched().getFirst() + "'; there are "
                    + String.join(", ", command.getSubcommands().keySet());
        }
        System.err.println(
                "yonder: " + message + " (see '" + command.getCommandSpec().qualifiedName() + " --help')");
        return ExitCode.USAGE;
    }

    private static int failed(Exception error, CommandLine command, ParseResult parsed) throws Exception {
        if (!(error instanceof IllegalArgumentException
                || error instanceof IOException
                || error instanceof YonderException)) {
            throw error;
        }
        // The message of such an exception is only the file's name.
        boolean bare = error instanceof FileSystemException failure && failure.getReason() == null;
        System.err.println("yonder: " + error.getMessage()
                + (bare ? ": " + error.getClass().getSimpleName() : ""));
        return error instanceof IllegalArgumentException ? ExitCode.USAGE : ExitCode.SOFTWARE;
    }
}
