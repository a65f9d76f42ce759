package dev.yonder.harness;

import static org.junit.jupiter.api.Assumptions.abort;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;

/** A cgroup v1 with a memory limit, below this JVM's own. Commands run in a child of it, as Slurm's tasks do. */
public final class LimitedGroup implements AutoCloseable {
    public final Path folder;
    private final Path task;

    public LimitedGroup(long bytes) throws IOException {
        String own = Files.readAllLines(Path.of("/proc/self/cgroup")).stream()
                .filter(line -> line.contains(":memory:"))
                .map(line -> line.split(":", 3)[2])
                .findAny()
                .orElseGet(() -> abort("needs a kernel with the memory controller in cgroup v1"));
        folder = Path.of("/sys/fs/cgroup/memory", own, "yonder-test-" + UUID.randomUUID());
        task = folder.resolve("task");
        try {
            Files.createDirectory(folder);
        } catch (IOException e) {
            abort("needs a kernel with a cgroup v1 that this process may divide: " + e);
        }
        Files.writeString(folder.resolve("memory.limit_in_bytes"), Long.toString(bytes));
        Files.createDirectory(task);
    }

    /** Returns the words that run the command after them in the group. */
    public List<String> enter() {
        return List.of(
                "sh",
                "-ec",
                "echo $$ >\"$0\"; exec \"$@\"",
                task.resolve("cgroup.procs").toString());
    }

    /** Its commands must have been stopped. */
    @Override
    public void close() throws IOException {
        Await.until("the group is empty and removed", () -> task.toFile().delete());
        Files.delete(folder);
    }
}
