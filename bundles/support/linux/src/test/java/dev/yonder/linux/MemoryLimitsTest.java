package dev.yonder.linux;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.linux.MemoryLimits.Limit;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** On folders that stand for {@code /proc} and the control groups. */
class MemoryLimitsTest {
    private static final long PID = 77;
    private static final String NONE = "9223372036854771712";

    @TempDir
    private Path root;

    private Path mount;
    private MemoryLimits limits;

    @BeforeEach
    void makeFolders() {
        mount = root.resolve("control groups");
        limits = new MemoryLimits(root.resolve("proc"), PID);
    }

    /** Takes names and texts in turn. */
    private static Path write(Path folder, String... files) throws IOException {
        Files.createDirectories(folder);
        for (int i = 0; i < files.length; i += 2) {
            Files.writeString(folder.resolve(files[i]), files[i + 1] + "\n");
        }
        return folder;
    }

    private void process(String groups, String... mounts) throws IOException {
        String all = "20 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n" + String.join("\n", mounts);
        write(root.resolve("proc/self"), "cgroup", groups, "mountinfo", all);
    }

    private static String mounted(String from, Path at, String type, String options) {
        return "30 20 0:26 %s %s rw,nosuid shared:4 master:2 - %s none %s"
                .formatted(from, at.toString().replace(" ", "\\040"), type, options);
    }

    private Path version2(String group, String max, String current, String... more) throws IOException {
        return write(write(mount.resolve(group), "memory.max", max, "memory.current", current), more);
    }

    private Path version1(String group, String limit, String usage, String stat, String... more) throws IOException {
        Path folder = write(mount.resolve(group), "memory.limit_in_bytes", limit, "memory.usage_in_bytes", usage);
        return write(write(folder, "memory.stat", stat), more);
    }

    @Test
    void shouldReadTheMachineWithoutItsSwap() throws IOException {
        assertThat(limits.read()).isEmpty();

        write(root.resolve("proc"), "meminfo", "MemTotal:  8 kB\nMemFree: 1 kB\nMemAvailable:   3 kB\nSwapFree: 9 kB");

        assertThat(limits.read()).containsExactly(new Limit(null, "MemTotal", 8192, 3072));
    }

    @Test
    void shouldFindTheLimitsOfAncestors() throws IOException {
        process("0::/slurm/job:1/step/task", mounted("/", mount, "cgroup2", "rw"));
        version2("slurm", "max", "5000");
        Path job = version2("slurm/job:1", "1000", "900", "memory.swap.max", "max");
        Path step = version2("slurm/job:1/step", "800", "100", "memory.high", "600");
        write(mount.resolve("slurm/job:1/step/task"));

        assertThat(limits.read())
                .containsExactly(new Limit(step, "memory.high", 600, 500), new Limit(job, "memory.max", 1000, 100));
    }

    @Test
    void shouldCountPageCacheAsFreeButNotSharedMemory() throws IOException {
        process("0::/", mounted("/", mount, "cgroup2", "rw"));
        String stat = "file 700\nshmem 400\ninactive_anon 400\ninactive_file 200\nactive_file 100\nslab_reclaimable 20";
        version2("", "1000", "990", "memory.stat", stat);

        assertThat(limits.read()).containsExactly(new Limit(mount, "memory.max", 1000, 320));
    }

    @Test
    void shouldFollowAChangedLimitAndAMoveToAnotherGroup() throws IOException {
        process("0::/a", mounted("/", mount, "cgroup2", "rw"));
        version2("a", "max", "10");
        assertThat(limits.read()).isEmpty();

        Path a = version2("a", "5", "10");
        assertThat(limits.read()).containsExactly(new Limit(a, "memory.max", 5, 0));

        process("0::/b", mounted("/", mount, "cgroup2", "rw"));
        Path b = version2("b", "50", "10");
        assertThat(limits.read()).containsExactly(new Limit(b, "memory.max", 50, 40));
    }

    @Test
    void shouldUseTheMountThatShowsMostOfItsOwnAncestors() throws IOException {
        Path other = write(root.resolve("other/inner"), "memory.max", "1").getParent();
        process(
                "0::/docker/ab/inner",
                mounted("/docker/a", other, "cgroup2", "rw"),
                mounted("/docker/ab/inner", other, "cgroup2", "rw"),
                mounted("/", root.resolve("covered"), "cgroup2", "rw"),
                mounted("/docker/ab", mount, "cgroup2", "rw"));
        version2("", "1000", "1");
        version2("inner", "max", "1");

        assertThat(limits.read()).containsExactly(new Limit(mount, "memory.max", 1000, 999));
    }

    @Test
    void shouldFindItsGroupInAMountFromOutsideItsNamespace() throws IOException {
        process("0::/task", mounted("/../..", mount, "cgroup2", "rw"));
        version2("jobs/1/task", "10", "1", "cgroup.procs", "7\n777");
        Path own = version2("jobs/2", "20", "1");
        version2("jobs/2/task", "max", "1", "cgroup.procs", "5\n" + PID);

        assertThat(limits.read()).containsExactly(new Limit(own, "memory.max", 20, 19));
    }

    @Test
    void shouldNotTakeTheLimitOfANamespaceThatItHasLeft() throws IOException {
        process("0::/../elsewhere", mounted("/", mount, "cgroup2", "rw"));
        version2("", "10", "1");

        assertThat(limits.read()).isEmpty();
    }

    private void inVersion1(String group, String mountRoot) throws IOException {
        process(
                "5:cpu:/other\n4:hugetlb,memory:" + group + "\n0::/",
                mounted("/", write(root.resolve("unified"), "memory.max", "1"), "cgroup2", "rw"),
                mounted("/", write(root.resolve("cpu")), "cgroup", "rw,cpu"),
                mounted(mountRoot, mount, "cgroup", "rw,hugetlb,memory"));
    }

    @Test
    void shouldReadVersion1WithItsLimitOnMemoryAndSwapTogether() throws IOException {
        inVersion1("/job/task", "/");
        version1("", NONE, "9999", "");
        Path job = version1(
                "job",
                "1000",
                "600",
                "inactive_file 1\ntotal_inactive_file 30\ntotal_active_file 20",
                "memory.memsw.limit_in_bytes",
                "1100",
                "memory.memsw.usage_in_bytes",
                "1000");
        version1("job/task", NONE, "5", "hierarchical_memory_limit 1000\nhierarchical_memsw_limit 1100");

        assertThat(limits.read())
                .containsExactly(
                        new Limit(job, "memory.limit_in_bytes", 1000, 450),
                        new Limit(job, "memory.memsw.limit_in_bytes", 1100, 150));
    }

    @Test
    void shouldSeeAVersion1LimitAboveTheMount() throws IOException {
        inVersion1("/pod/container", "/pod/container");
        version1("", NONE, "300", "hierarchical_memory_limit 1000\nhierarchical_memsw_limit " + NONE);

        assertThat(limits.read()).containsExactly(new Limit(mount, "hierarchical_memory_limit", 1000, 700));
    }

    @Test
    void shouldIgnoreAVersion1ParentThatIsNotChargedForItsChildren() throws IOException {
        inVersion1("/job/task", "/");
        version1("job", "10", "10", "", "memory.use_hierarchy", "0");
        Path task = version1("job/task", "1000", "5", "hierarchical_memory_limit 1000");

        assertThat(limits.read()).isEqualTo(List.of(new Limit(task, "memory.limit_in_bytes", 1000, 995)));
    }
}
