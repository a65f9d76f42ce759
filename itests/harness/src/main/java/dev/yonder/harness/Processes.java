package dev.yonder.harness;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.invoke.MethodHandle;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Signals and inspects processes that a test started. */
public final class Processes {
    private static final int SIGCONT = 18;
    private static final int SIGSTOP = 19;

    /** Bound on first use, since ranks load this class too. */
    private static final class Libc {
        static final MethodHandle KILL = Linker.nativeLinker()
                .downcallHandle(
                        Linker.nativeLinker().defaultLookup().findOrThrow("kill"),
                        FunctionDescriptor.of(JAVA_INT, JAVA_INT, JAVA_INT));
    }

    private Processes() {}

    /** Sends SIGSTOP, and waits until the process has stopped. */
    public static void freeze(ProcessHandle process) {
        signal(process, SIGSTOP);
        Await.until("process " + process.pid() + " stops", () -> state(process) == 'T' || hasEnded(process));
    }

    /** Sends SIGCONT. */
    public static void thaw(ProcessHandle process) {
        signal(process, SIGCONT);
    }

    /** Says whether the process has ended, even if its parent has not yet collected it. */
    public static boolean hasEnded(ProcessHandle process) {
        return !process.isAlive() || state(process) == 'Z';
    }

    /** Names a process of {@code /proc} as it sees itself, in whichever process namespace; empty if it has ended. */
    static String innerName(String entry) {
        Path folder = Path.of("/proc", entry);
        try {
            return Files.readSymbolicLink(folder.resolve("ns/pid"))
                    + Files.readString(folder.resolve("status"), ISO_8859_1)
                            .replaceFirst("(?s).*\nNSpid:[\t\\d]*\t(\\d+)\n.*", "$1");
        } catch (IOException _) {
            return "";
        }
    }

    private static void signal(ProcessHandle process, int signal) {
        try {
            if (process.isAlive()) {
                int _ = (int) Libc.KILL.invokeExact((int) process.pid(), signal);
            }
        } catch (Throwable e) {
            throw new IllegalStateException("cannot signal process " + process.pid(), e);
        }
    }

    private static char state(ProcessHandle process) {
        try {
            String stat = Files.readString(Path.of("/proc/" + process.pid() + "/stat"), ISO_8859_1);
            return stat.charAt(stat.lastIndexOf(')') + 2);
        } catch (IOException _) {
            return 'Z';
        }
    }

    /** Returns the stacks of a JVM's threads that are in Yonder or in a test. */
    static String threadDump(ProcessHandle process) {
        String title = "--- process " + process.pid() + ", state " + state(process) + "\n";
        if (state(process) == 'T' || !process.info().command().orElse("").endsWith("/java")) {
            return title;
        }
        try {
            return Stream.concat(stacksIn(jcmd(process, "Thread.print")), virtualStacks(process))
                    .filter(Processes::isOfInterest)
                    .collect(Collectors.joining("\n\n", title, "\n"));
        } catch (IOException e) {
            return title + "no thread dump: " + e + "\n";
        }
    }

    /** {@code Thread.print} leaves out the virtual threads that have no carrier. */
    private static Stream<String> virtualStacks(ProcessHandle process) throws IOException {
        Path file = Files.createTempFile("yonder-threads", ".txt");
        try {
            String _ = jcmd(process, "Thread.dump_to_file -overwrite \"" + file + "\"");
            return stacksIn(Files.readString(file)).filter(stack -> stack.contains("\" virtual "));
        } finally {
            Files.delete(file);
        }
    }

    private static Stream<String> stacksIn(String dump) {
        return Stream.of(dump.split("\n\n", -1));
    }

    private static String jcmd(ProcessHandle process, String command) throws IOException {
        String jcmd = Path.of(System.getProperty("java.home"), "bin", "jcmd").toString();
        Process dumper = new ProcessBuilder(jcmd, Long.toString(process.pid()), command)
                .redirectErrorStream(true)
                .start();
        CompletableFuture.delayedExecutor(20, TimeUnit.SECONDS).execute(dumper::destroyForcibly);
        return new String(dumper.getInputStream().readAllBytes(), UTF_8);
    }

    /** Leaves out the threads that always wait for input. */
    private static boolean isOfInterest(String stack) {
        return stack.contains("dev.yonder")
                && Stream.of(
                                "Line.receive",
                                "ControlListener.acceptAll",
                                "LinePump.read",
                                "Job.watch",
                                "LauncherWatch.watch")
                        .noneMatch(stack::contains);
    }
}
