package dev.yonder.control.process;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Identifies a process, even if another has or had the same pid.
 *
 * @param space the boot and the process namespace in which the number holds
 * @param pid the number
 * @param startTicks when it started, which is the rank's incarnation
 */
public record ProcessId(String space, long pid, long startTicks) {
    /** A child's status is this plus the signal that has ended it. */
    public static final int SIGNALLED = 128;

    private static final int MAX_SIGNAL = 64;

    public static ProcessId current() throws IOException {
        long pid = ProcessHandle.current().pid();
        String boot = Files.readString(Path.of("/proc/sys/kernel/random/boot_id"));
        Path namespace = Files.readSymbolicLink(Path.of("/proc/self/ns/pid"));
        String space = boot.strip() + "_" + namespace.toString().replaceAll("\\D", "");
        return new ProcessId(space, pid, Long.parseLong(status(pid)[19]));
    }

    /** Reads what {@link #toString()} wrote. */
    public static ProcessId parse(String text) {
        String[] fields = text.split("\\.", -1);
        if (fields.length != 3) {
            throw new IllegalArgumentException("'" + text + "' names no process");
        }
        return new ProcessId(fields[0], Long.parseLong(fields[1]), Long.parseLong(fields[2]));
    }

    /** Says whether this process exists and is no zombie. Only meaningful in the caller's own space. */
    public boolean isRunning() {
        try {
            String[] status = status(pid);
            return Long.parseLong(status[19]) == startTicks && !(status[0].equals("Z") && status[17].equals("1"));
        } catch (IOException _) {
            return Files.exists(Path.of("/proc/" + pid));
        }
    }

    /** Says whether a signal or a debugger has stopped it. Only meaningful in the caller's own space. */
    public boolean isStopped() {
        try {
            return status(pid)[0].equalsIgnoreCase("T");
        } catch (IOException _) {
            return false;
        }
    }

    /** Says how a child has ended, as in {@code exited with status 1}. */
    public static String describeExit(int status) {
        return status > SIGNALLED && status <= SIGNALLED + MAX_SIGNAL
                ? "ended with status " + status + " (signal " + (status - SIGNALLED) + ")"
                : "exited with status " + status;
    }

    /** Returns the fields of {@code /proc/PID/stat} from the state on. */
    private static String[] status(long pid) throws IOException {
        String line = Files.readString(Path.of("/proc/" + pid + "/stat"), ISO_8859_1);
        return line.substring(line.lastIndexOf(')') + 2).split(" ", -1);
    }

    /** Returns a form that is safe in a file name. */
    @Override
    public String toString() {
        return space + "." + pid + "." + startTicks;
    }
}
