package dev.yonder.linux;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * The control group that a process's memory is charged to.
 *
 * @param membership the text of {@code /proc/self/cgroup} that it was found from
 * @param isVersion1 whether its files are those of cgroup v1
 * @param folders its own, and then its ancestors' as far as they are mounted; none if it is not mounted
 */
record ControlGroup(String membership, boolean isVersion1, List<Path> folders) {
    private static final int ROOT_FIELD = 3;
    private static final int MOUNT_POINT_FIELD = 4;

    /** Takes the texts of the process's {@code cgroup} and {@code mountinfo} files. */
    static ControlGroup find(String membership, String mounts, long pid) {
        String unified = null;
        for (String line : membership.split("\n", -1)) {
            String[] fields = line.split(":", 3);
            if (fields.length == 3 && listsMemory(fields[1])) {
                return new ControlGroup(membership, true, foldersOf(fields[2], true, mounts, pid));
            }
            unified = line.startsWith("0::") ? fields[2] : unified;
        }
        return new ControlGroup(
                membership, false, unified == null ? List.of() : foldersOf(unified, false, mounts, pid));
    }

    private static boolean listsMemory(String commaList) {
        return List.of(commaList.split(",", -1)).contains("memory");
    }

    /** Uses the mount that shows the most ancestors. */
    private static List<Path> foldersOf(String group, boolean isVersion1, String mounts, long pid) {
        List<Path> longest = List.of();
        for (String line : mounts.split("\n", -1)) {
            int type = line.indexOf(isVersion1 ? " - cgroup " : " - cgroup2 ");
            if (type < 0 || (isVersion1 && !listsMemory(line.substring(line.lastIndexOf(' ') + 1)))) {
                continue;
            }
            String[] fields = line.split(" ", -1);
            try {
                List<Path> found = foldersBelow(
                        Path.of(unescape(fields[MOUNT_POINT_FIELD])),
                        Path.of(unescape(fields[ROOT_FIELD])),
                        Path.of(group),
                        pid);
                longest = found.size() > longest.size() ? found : longest;
            } catch (IOException | InvalidPathException _) {
                // Another mount may show the group.
            }
        }
        return longest;
    }

    /** The kernel writes these four characters in octal. */
    private static String unescape(String field) {
        return field.replace("\\040", " ")
                .replace("\\011", "\t")
                .replace("\\012", "\n")
                .replace("\\134", "\\");
    }

    /** The mount's root and the group are relative to the cgroup namespace, and start with {@code ..} if they are outside it. */
    private static List<Path> foldersBelow(Path mountPoint, Path root, Path group, long pid) throws IOException {
        int rootUp = stepsUp(root);
        int groupUp = stepsUp(group);
        if (rootUp > groupUp && rootUp == root.getNameCount()) {
            // The namespace hides the names between the mount's root and its own.
            int depth = rootUp - groupUp + group.getNameCount() - groupUp;
            return upTo(mountPoint, search(mountPoint, depth, Long.toString(pid)));
        }
        if (rootUp != groupUp || !group.startsWith(root)) {
            return List.of();
        }
        Path own = root.getNameCount() == group.getNameCount()
                ? mountPoint
                : mountPoint.resolve(group.subpath(root.getNameCount(), group.getNameCount()));
        // A later mount may cover this one.
        return Files.isDirectory(own) ? upTo(mountPoint, own) : List.of();
    }

    private static int stepsUp(Path path) {
        int steps = 0;
        while (steps < path.getNameCount() && path.getName(steps).toString().equals("..")) {
            steps++;
        }
        return steps;
    }

    /** Finds the group, so many levels down, that lists the process. */
    private static Path search(Path folder, int depth, String pid) throws IOException {
        List<Path> level = List.of(folder);
        for (int i = 0; i < depth; i++) {
            level = level.stream().flatMap(ControlGroup::children).toList();
        }
        return level.stream()
                .filter(group ->
                        KernelFiles.read(group.resolve("cgroup.procs")).lines().anyMatch(pid::equals))
                .findAny()
                .orElseThrow(() -> new IOException("no group below " + folder + " lists process " + pid));
    }

    private static Stream<Path> children(Path group) {
        try (Stream<Path> entries = Files.list(group)) {
            return entries.filter(Files::isDirectory).toList().stream();
        } catch (IOException | UncheckedIOException _) {
            // It has been removed, or is another user's.
            return Stream.empty();
        }
    }

    private static List<Path> upTo(Path mountPoint, Path own) {
        List<Path> folders = new ArrayList<>();
        for (Path folder = own; folder != null && folder.startsWith(mountPoint); folder = folder.getParent()) {
            folders.add(folder);
        }
        return List.copyOf(folders);
    }
}
