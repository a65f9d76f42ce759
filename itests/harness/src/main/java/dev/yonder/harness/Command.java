package dev.yonder.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** A running command. A wait that passes its deadline fails with the output and with thread dumps. Thread-safe. */
public final class Command implements AutoCloseable {
    private static final int REPORTED_CHARACTERS = 8_000;

    private final String line;
    private final Process process;
    private final ByteArrayOutputStream out = new ByteArrayOutputStream();
    private final ByteArrayOutputStream err = new ByteArrayOutputStream();
    private final List<Thread> readers;
    /** Every descendant seen so far: one whose parent has died cannot be found again. */
    private final Set<ProcessHandle> family = ConcurrentHashMap.newKeySet();

    /** How a command ended. */
    public record Result(int exitCode, String out, String err) {
        /** Fails unless the exit code is 0. */
        public Result succeeded() {
            if (exitCode != 0) {
                throw new AssertionError("exit code " + exitCode + "\n" + tail(out) + "\n" + tail(err));
            }
            return this;
        }
    }

    Command(ProcessBuilder builder) throws IOException {
        line = builder.command().stream()
                .map(word -> word.length() > 200 ? "..." : word)
                .collect(Collectors.joining(" "));
        process = builder.start();
        family.add(process.toHandle());
        readers = List.of(collect(process.getInputStream(), out), collect(process.getErrorStream(), err));
    }

    private static Thread collect(InputStream from, ByteArrayOutputStream to) {
        return Thread.ofPlatform().daemon().name("command-output").start(() -> {
            try (from) {
                from.transferTo(to);
            } catch (IOException _) {
                // The command was killed.
            }
        });
    }

    public Process process() {
        return process;
    }

    /** Returns standard output so far, byte for byte. */
    public byte[] outBytes() {
        return out.toByteArray();
    }

    /** Returns standard output so far. */
    public String out() {
        return out.toString(UTF_8);
    }

    /** Returns standard error so far. */
    public String err() {
        return err.toString(UTF_8);
    }

    /** Returns the command's process and the descendants that have not ended. From now on, {@link #close()} kills them all. */
    public List<ProcessHandle> family() {
        process.descendants().forEach(family::add);
        return family.stream().filter(member -> !Processes.hasEnded(member)).toList();
    }

    /** Waits for a line of standard output that matches, and returns the first. */
    public String awaitLine(Predicate<String> wanted) {
        awaitWhileRunning(
                "the wanted line is printed", () -> wholeLines().lines().anyMatch(wanted));
        return wholeLines().lines().filter(wanted).findFirst().orElseThrow();
    }

    private String wholeLines() {
        String text = out();
        return text.substring(0, text.lastIndexOf('\n') + 1);
    }

    /** Waits for a condition, and fails at once if the command ends without it. */
    public void awaitWhileRunning(String what, BooleanSupplier condition) {
        if (!Await.within(Await.DEADLINE, () -> condition.getAsBoolean() || hasEnded()) || !condition.getAsBoolean()) {
            throw failure("waited in vain until " + what);
        }
        List<ProcessHandle> _ = family();
    }

    public Result awaitExit() {
        return awaitExit(Await.DEADLINE);
    }

    public Result awaitExit(Duration limit) {
        if (!Await.within(limit, this::hasEnded)) {
            throw failure("did not end within " + limit.toSeconds() + " s");
        }
        return new Result(process.exitValue(), out(), err());
    }

    private boolean hasEnded() {
        return !process.isAlive() && readers.stream().noneMatch(Thread::isAlive);
    }

    /** Makes a failure that shows the output and what each process is doing. */
    public AssertionError failure(String problem) {
        String dumps = family().stream().map(Processes::threadDump).collect(Collectors.joining());
        return new AssertionError(problem + "\n" + report() + dumps);
    }

    String report() {
        String state = process.isAlive() ? "running" : "exit code " + process.exitValue();
        return "--- %s (%s)\n--- standard output\n%s\n--- standard error\n%s\n"
                .formatted(line, state, tail(out()), tail(err()));
    }

    private static String tail(String text) {
        return text.substring(Math.max(0, text.length() - REPORTED_CHARACTERS));
    }

    /** Kills the command and its descendants, frozen ones too, and waits until they have ended. */
    @Override
    public void close() {
        List<ProcessHandle> members = family();
        members.forEach(ProcessHandle::destroyForcibly);
        Await.until("the killed processes end", () -> members.stream().allMatch(Processes::hasEnded));
    }
}
