package dev.yonder.launcher;

import dev.yonder.YonderException;
import dev.yonder.launcher.cli.CompletionCommand;
import dev.yonder.launcher.cli.CtlCommand;
import dev.yonder.launcher.cli.ExecCommand;
import dev.yonder.launcher.cli.InfoCommand;
import dev.yonder.launcher.cli.JobsCommand;
import dev.yonder.launcher.cli.KeyCommand;
import dev.yonder.launcher.cli.NewPluginCommand;
import dev.yonder.launcher.cli.RunCommand;
import dev.yonder.launcher.cli.ServiceCommand;
import dev.yonder.launcher.cli.ShellCommand;
import dev.yonder.launcher.cli.TopCommand;
import dev.yonder.launcher.demo.DemoCommand;
import dev.yonder.launcher.dpu.DpuCommand;
import dev.yonder.launcher.embed.Installation;
import dev.yonder.launcher.job.StandardStream;
import dev.yonder.settings.Spelling;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Model.CommandSpec;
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
        footer = "%nExample:%n  yonder run -n 4 Tickets.java")
public final class Main {
    private static final List<Map.Entry<String, String>> COMMANDS = List.of(
            Map.entry("demo", DemoCommand.class.getName()),
            Map.entry("run", RunCommand.class.getName()),
            Map.entry("exec", ExecCommand.class.getName()),
            Map.entry("key", KeyCommand.class.getName()),
            Map.entry("jobs", JobsCommand.class.getName()),
            Map.entry("ctl", CtlCommand.class.getName()),
            Map.entry("top", TopCommand.class.getName()),
            Map.entry("shell", ShellCommand.class.getName()),
            Map.entry("info", InfoCommand.class.getName()),
            Map.entry("service", ServiceCommand.class.getName()),
            Map.entry("dpu", DpuCommand.class.getName()),
            Map.entry("new-plugin", NewPluginCommand.class.getName()),
            // By name, since that module depends on this one.
            Map.entry("bench", "dev.yonder.benchmarks.BenchCommand"),
            Map.entry("completion", CompletionCommand.class.getName()));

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
        StandardStream.install();
        int status = commandLine(arguments.length == 0 ? "" : arguments[0]).execute(arguments);
        System.exit(status == ExitCode.OK && StandardStream.lostOutput() ? ExitCode.SOFTWARE : status);
    }

    /** Returns the parser for lines that start with this word. Modelling a command takes time, so it may lack the others. */
    public static CommandLine commandLine(String first) {
        boolean all = true;
        for (Map.Entry<String, String> command : COMMANDS) {
            all &= !command.getKey().equals(first) || first.equals("completion");
        }
        CommandLine line = new CommandLine(new Main());
        for (Map.Entry<String, String> command : COMMANDS) {
            if (all || command.getKey().equals(first)) {
                line.addSubcommand(subcommand(command.getValue()));
            }
        }
        if (all) {
            line.getCommandSpec().version("Yonder " + Installation.version());
        }
        return line.setExpandAtFiles(false)
                .setParameterExceptionHandler(Main::misused)
                .setExecutionExceptionHandler(Main::failed);
    }

    private static CommandLine subcommand(String className) {
        Class<?> type = Objects.requireNonNull(Class.forName(Main.class.getModule(), className), className);
        // PROGRAM ends the options, and a JVM option may look like one of ours.
        boolean launches = type == RunCommand.class || type == ExecCommand.class;
        return new CommandLine(type)
                .setStopAtPositional(launches)
                .setAllowOptionsAsOptionParameters(launches || type == ServiceCommand.class);
    }

    private static int misused(ParameterException error, String[] arguments) {
        CommandSpec command = error.getCommandLine().getCommandSpec();
        String message = String.valueOf(error.getMessage()).replaceAll("\\s*\\R\\s*", " ");
        // Picocli complains first of what is missing, though an unknown word may be the cause.
        List<String> unmatched = error instanceof UnmatchedArgumentException words
                ? words.getUnmatched()
                : error.getCommandLine().getUnmatchedArguments();
        String word = unmatched.isEmpty() ? "" : unmatched.getFirst();
        if (word.startsWith("-")) {
            String option = word.split("=", 2)[0];
            message = "there is no option '" + option + "'"
                    + Spelling.hint(option, command.optionsMap().keySet());
        } else if (!word.isEmpty() && !command.subcommands().isEmpty()) {
            message = Spelling.unknown("command", word, command.subcommands().keySet());
        }
        System.err.println("yonder: " + message + " (see '" + command.qualifiedName() + " --help')");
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
