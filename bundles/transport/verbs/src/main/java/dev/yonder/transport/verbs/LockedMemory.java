package dev.yonder.transport.verbs;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The limit that registered memory and queues count against. */
final class LockedMemory {
    private static final Pattern LIMIT = Pattern.compile("Max locked memory +(\\d{1,18}) ");
    private static final Pattern PINNED = Pattern.compile("VmPin:\\s+(\\d+) kB");

    private LockedMemory() {}

    /** Returns what to add to a refusal for lack of memory: nothing if there is no limit. */
    static String advice() {
        try {
            Matcher limit = LIMIT.matcher(Files.readString(Path.of("/proc/self/limits")));
            Matcher pinned = PINNED.matcher(Files.readString(Path.of("/proc/self/status")));
            if (!limit.find()) {
                return "";
            }
            return "; the locked-memory limit is " + Long.parseLong(limit.group(1)) / 1024 + " KiB"
                    + (pinned.find() ? ", with " + pinned.group(1) + " KiB in use" : "")
                    + ". Raise it: 'ulimit -l unlimited', memlock in /etc/security/limits.conf,"
                    + " LimitMEMLOCK=infinity for a systemd service, or '--ulimit memlock=-1' for a container";
        } catch (IOException _) {
            return "; see whether 'ulimit -l' is too low";
        }
    }
}
