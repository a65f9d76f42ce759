package dev.yonder.launcher.embed;

import dev.yonder.control.discovery.RankRecord;
import dev.yonder.control.process.ProcessId;
import dev.yonder.control.process.RuntimeDirectory;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Private folders in the {@link RuntimeDirectory}. Each is named after its process, and is deleted when that exits or,
 * after a kill, by the next {@link #prune}. Thread-safe.
 */
public final class Scratch {
    private static final Pattern NAME = Pattern.compile("([^.]+\\.\\d{1,18}\\.\\d{1,18})-\\d+\\.d");
    private static final AtomicBoolean HOOK_ADDED = new AtomicBoolean();

    private static final AtomicLong LAST_NUMBER = new AtomicLong();

    private Scratch() {}

    public static Path newFolder() throws IOException {
        prune();
        deleteOwnAtExit();
        // The clock keeps names apart across an exec, and the counter across threads.
        long number = LAST_NUMBER.updateAndGet(last -> Math.max(last + 1, System.nanoTime()));
        return Files.createDirectory(RuntimeDirectory.get().resolve(ProcessId.current() + "-" + number + ".d"));
    }

    /** Deletes what ended processes have left, and returns the folders of those that run. */
    public static List<Path> prune() throws IOException {
        List<RankRecord> _ = RankRecord.running();
        String space = ProcessId.current().space();
        List<Path> live = new ArrayList<>();
        for (Path entry : list(RuntimeDirectory.get())) {
            Matcher name = NAME.matcher(String.valueOf(entry.getFileName()));
            if (name.matches() && name.group(1).startsWith(space + ".")) {
                if (ProcessId.parse(name.group(1)).isRunning()) {
                    live.add(entry);
                } else {
                    delete(entry);
                }
            }
        }
        return live;
    }

    public static void deleteOwnAtExit() {
        if (!HOOK_ADDED.getAndSet(true)) {
            Runtime.getRuntime().addShutdownHook(new Thread(Scratch::deleteOwn, "yonder-cleanup"));
        }
    }

    /** Deletes this process's folders, and the record of a rank that did not close. */
    public static void deleteOwn() {
        try {
            entriesOf(ProcessId.current()).forEach(Scratch::delete);
        } catch (IOException _) {
            // The next prune deletes what is left.
        }
    }

    /** Returns a process's folders and rank records. */
    static List<Path> entriesOf(ProcessId process) throws IOException {
        String prefix = process + "-";
        return list(RuntimeDirectory.get()).stream()
                .filter(entry -> String.valueOf(entry.getFileName()).startsWith(prefix))
                .toList();
    }

    /** Deletes a tree as far as it can, following no link. Other processes may be deleting it too. */
    public static void delete(Path tree) {
        try {
            if (Files.isDirectory(tree, LinkOption.NOFOLLOW_LINKS)) {
                list(tree).forEach(Scratch::delete);
            }
            Files.deleteIfExists(tree);
        } catch (IOException _) {
            // The next prune deletes what is left.
        }
    }

    private static List<Path> list(Path folder) throws IOException {
        try (Stream<Path> entries = Files.list(folder)) {
            return entries.toList();
        } catch (UncheckedIOException e) {
            throw e.getCause();
        }
    }
}
