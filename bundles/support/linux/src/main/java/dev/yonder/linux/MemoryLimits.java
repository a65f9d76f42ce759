package dev.yonder.linux;

import static dev.yonder.linux.KernelFiles.NO_NUMBER;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Reads what bounds a process's memory: the machine, its control group and that group's ancestors. Page cache counts as free. Swap
 * does not, since pinned pages cannot go there and a group may be unable to use it. Thread-safe.
 */
final class MemoryLimits {
    /** Version 1 writes "no limit" as a number near the largest. */
    private static final long UNLIMITED_FROM = 1L << 62;

    private final Path proc;
    private final long pid;
    private volatile ControlGroup group = new ControlGroup("", false, List.of());

    /**
     * One limit, as it was when it was read.
     *
     * @param group the folder of the control group that has it; null for the machine's memory
     * @param name what the kernel calls it
     * @param bytes its size
     * @param free how much of it is unused or can be reclaimed
     */
    record Limit(@Nullable Path group, String name, long bytes, long free) {
        String describe() {
            return group == null
                    ? "the machine's memory of %d bytes".formatted(bytes)
                    : "the control group's limit of %d bytes (%s of %s)".formatted(bytes, name, group);
        }
    }

    /** Takes the folder that is {@code /proc}, and the number of the process that is its {@code self}. */
    MemoryLimits(Path proc, long pid) {
        this.proc = proc;
        this.pid = pid;
    }

    /** Returns the limits that are set and can be read now. */
    List<Limit> read() {
        List<Limit> limits = new ArrayList<>();
        addMachine(limits);
        ControlGroup current = currentGroup();
        if (current.isVersion1()) {
            addVersion1(limits, current.folders());
        } else {
            for (Path folder : current.folders()) {
                addVersion2(limits, folder);
            }
        }
        return limits;
    }

    /** A process can be moved to another group at any time. */
    private ControlGroup currentGroup() {
        String membership = KernelFiles.read(proc.resolve("self/cgroup"));
        ControlGroup known = group;
        if (!known.membership().equals(membership)) {
            known = ControlGroup.find(membership, KernelFiles.read(proc.resolve("self/mountinfo")), pid);
            group = known;
        }
        return known;
    }

    private void addMachine(List<Limit> limits) {
        String text = KernelFiles.read(proc.resolve("meminfo"));
        long available = KernelFiles.field(text, "MemAvailable:");
        if (available != NO_NUMBER) {
            limits.add(new Limit(null, "MemTotal", KernelFiles.field(text, "MemTotal:") << 10, available << 10));
        }
    }

    /** Past {@code memory.high} nothing is killed, but a process whose memory cannot be reclaimed all but stops. */
    private static void addVersion2(List<Limit> limits, Path folder) {
        long max = limitIn(folder, "memory.max");
        long high = limitIn(folder, "memory.high");
        long bytes = Math.min(max, high);
        if (bytes < UNLIMITED_FROM) {
            String stat = KernelFiles.read(folder.resolve("memory.stat"));
            // Some of the kernel's reclaimable objects are always in use.
            long reclaimable =
                    count(stat, "inactive_file") + count(stat, "active_file") + count(stat, "slab_reclaimable") / 2;
            add(limits, folder, high < max ? "memory.high" : "memory.max", bytes, "memory.current", reclaimable);
        }
    }

    private static void addVersion1(List<Limit> limits, List<Path> folders) {
        if (folders.isEmpty()) {
            return;
        }
        // These are the least limits of the group and all its ancestors, mounted or not.
        String own = KernelFiles.read(folders.getFirst().resolve("memory.stat"));
        addVersion1(limits, folders, "memory.", own, "hierarchical_memory_limit");
        addVersion1(limits, folders, "memory.memsw.", own, "hierarchical_memsw_limit");
    }

    private static void addVersion1(List<Limit> limits, List<Path> folders, String prefix, String own, String least) {
        long leastBytes = KernelFiles.field(own, least);
        if (leastBytes == NO_NUMBER || leastBytes >= UNLIMITED_FROM) {
            return;
        }
        String name = prefix.concat("limit_in_bytes");
        String usage = prefix.concat("usage_in_bytes");
        Path highest = folders.getFirst();
        boolean foundLeast = false;
        for (Path folder : folders) {
            if (!folder.equals(highest) && KernelFiles.number(folder.resolve("memory.use_hierarchy")) == 0) {
                break;
            }
            highest = folder;
            long bytes = limitIn(folder, name);
            if (bytes < UNLIMITED_FROM) {
                add(limits, folder, name, bytes, usage, version1Cache(folder));
                foundLeast |= bytes <= leastBytes;
            }
        }
        if (!foundLeast) {
            add(limits, highest, least, leastBytes, usage, version1Cache(highest));
        }
    }

    private static long version1Cache(Path folder) {
        String stat = KernelFiles.read(folder.resolve("memory.stat"));
        return count(stat, "total_inactive_file") + count(stat, "total_active_file");
    }

    private static void add(List<Limit> limits, Path folder, String name, long bytes, String usage, long reclaimable) {
        long used = Math.max(0, KernelFiles.number(folder.resolve(usage)) - reclaimable);
        limits.add(new Limit(folder, name, bytes, Math.max(0, bytes - used)));
    }

    private static long limitIn(Path folder, String file) {
        long bytes = KernelFiles.number(folder.resolve(file));
        return bytes == NO_NUMBER ? Long.MAX_VALUE : bytes;
    }

    private static long count(String stat, String name) {
        return Math.max(0, KernelFiles.field(stat, name));
    }
}
