package dev.yonder.launcher.cli;

import dev.yonder.control.ControlChannel;
import dev.yonder.launcher.job.JobControl;
import dev.yonder.launcher.job.StandardStream;
import java.io.BufferedReader;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.Charset;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;

@Command(
        name = "shell",
        description = {
            "Open a Gogo shell in a rank, by default the lowest.",
            "It has the actions of ctl, for that rank alone, beside Felix's commands. Piped input is run line by line,"
                    + " and the status is 1 if a line failed."
        },
        footer = "%nExample:%n  echo 'routes | grep tcp' | yonder shell tickets --rank 1")
public final class ShellCommand implements Callable<Integer> {
    @Mixin
    JobOptions job = new JobOptions();

    @Override
    public Integer call() throws IOException {
        JobControl control = job.find();
        int rank = control.ranks().getFirst().rank();
        try (ControlChannel channel = control.connect()) {
            channel.setTimeout(Duration.ZERO);
            channel.ask(List.of("shell"));
            return runLines(channel, StandardStream.isTerminal() ? job.job + "/" + rank + "> " : "");
        } catch (EOFException e) {
            throw new IOException("rank " + rank + ": " + JobControl.LEFT, e);
        }
    }

    private static int runLines(ControlChannel channel, String prompt) throws IOException {
        BufferedReader in = new BufferedReader(
                new InputStreamReader(System.in, Charset.forName(System.getProperty("native.encoding"))));
        boolean failed = false;
        while (true) {
            System.out.print(prompt);
            System.out.flush();
            String line = in.readLine();
            line = line == null ? "exit" : line.replace("\uFEFF", "").strip();
            // Felix has an exit of its own, which would end the rank.
            if (line.matches("(exit|quit)( .*)?")) {
                return failed && prompt.isEmpty() ? ExitCode.SOFTWARE : ExitCode.OK;
            }
            failed |= !line.isEmpty() && !execute(channel, line);
        }
    }

    /** The rank answers with any number of {@code out TEXT}, and then {@code ok} or {@code error REASON}. */
    private static boolean execute(ControlChannel channel, String line) throws IOException {
        channel.send(List.of(line));
        List<String> answer = channel.receive();
        for (; answer.getFirst().equals("out"); answer = channel.receive()) {
            System.out.print(answer.getLast());
        }
        System.out.flush();
        if (answer.getFirst().equals("error")) {
            System.err.println("yonder: " + answer.getLast());
        }
        return answer.getFirst().equals("ok");
    }
}
